/* What kind of work a run of instructions does. The run is a basic block, and not one instruction, because only the
 * instructions before it tell whether a vector register holds a vector or a scalar. */
#pragma once

#include "common/base.h"

struct instruction_traits {
	/* The widest packed operation, or 0. Scalar code uses vector registers too, for zeroing, copies between
	 * registers, spills and sign masks: none of those counts. */
	unsigned vector_bits;
	bool has_scalable_vectors; /* they are as wide as the processor's, and vector_bits is only the least */
	bool computes_in_vectors;  /* false if vector registers are at most loaded and stored */

	/* Numbers of instructions. One that updates memory both loads and stores. The return address that a call or a
	 * return moves is not counted. */
	unsigned loads, stores;
	unsigned stack_pointer_accesses; /* loads or stores that are addressed from the stack pointer */
	unsigned frame_pointer_accesses; /* and from the register that is the frame pointer, if the function has one */
	unsigned divisions, locked;

	bool sets_frame_pointer;   /* points that register at the stack */
	bool reuses_frame_pointer; /* puts something else in it, other than by restoring it from the stack */
	bool ends_in_far_jump; /* its indirect jump follows an epilogue or has a constant target, so it is no switch */
};
