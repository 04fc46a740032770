/* A frame rule says how to compute a caller's registers from those of its callee, as a row of call frame information
 * does. It is inferred from the instructions, for code that has no such information. */
#pragma once

#include "common/cursor.h"
#include "isa/registers.h"

#define MAX_FORMULA_LOADS 2

/* A value in terms of a frame's registers: the register `base` plus offsets[0]; and then, for each load, the word at
 * that address plus the next offset. All zeroes is an unknown value. */
struct formula {
	bool is_known;
	uint8_t base, loads;
	int32_t offsets[MAX_FORMULA_LOADS + 1];
};

struct frame_rule {
	enum {
		FRAME_UNKNOWN,
		FRAME_CALLED,   /* `caller` has the registers as they will be after the return */
		FRAME_SIGNAL,   /* a signal trampoline: `caller` has the registers of the interrupted code */
		FRAME_OUTERMOST /* the start of a thread */
	} kind;
	struct formula caller[REGISTER_COUNT];
};

enum inference {
	INFER_ANY,
	INFER_FROM_ENTRY, /* leave out the way to the return, whose rule needs something that a sample lacks */
	INFER_SIGNAL,     /* only tell whether the pc is at a signal trampoline, which is quick */
};

/* The frame to infer a rule for. */
struct frame_site {
	enum inference inference;
	struct cursor code; /* all the code around it */
	uint64_t code_vaddr, pc;
	bool is_interrupted; /* otherwise the pc is a return address */
	uint64_t entry, end; /* of its function; both are 0 if they are not known */
};
