/* The state of a stack walk, and the steps that the runtimes' unwinders share. The loop is in unwind_stack.c. */
#pragma once

#include "daemon/resolver/runtimes/runtime.h"

struct unwind {
	struct process *process;
	uint64_t time_ns;
	struct registers registers; /* the current frame's; each step replaces them with its caller's */
	uint64_t stack_start;       /* the address in the target at which `stack` was copied */
	struct cursor stack;
	bool is_interrupted; /* the frame's pc is that of its next instruction, rather than a return address */
	bool is_sampled;     /* and that instruction is the one that the sample is charged to */
	u32_vec *locations;  /* innermost first */
};

/* The address by which to look up the current frame's code. For a caller it is the return address minus 1, which lies
 * inside the call: after a call that never returns, the return address can be in the next function. */
static inline uint64_t unwind_address(const struct unwind *unwind)
{
	return unwind->registers.values[REGISTER_PC] - !unwind->is_interrupted;
}

/* Resolves an address, appends its location to the stack, and returns that location. */
uint32_t unwind_add_frame(struct unwind *unwind, uint64_t address);

/* Reads a word from the copy of the stack. Returns 0 for an address outside the copy. */
uint64_t unwind_read(const struct unwind *unwind, uint64_t address);

/* The current frame's value of a register, by its DWARF number, or 0 if that is not known. */
uint64_t unwind_register(const struct unwind *unwind, unsigned number);

/* Steps to a caller with this pc, stack pointer and frame pointer; all other registers become unknown. Pass 0 for an
 * unknown frame pointer. */
enum unwind_step unwind_return(struct unwind *unwind, uint64_t pc, uint64_t sp, uint64_t fp);

/* Whether a call instruction ends at an address, as one must at a real return address. *ret_target is the call's
 * destination, or 0 for an indirect call. */
bool unwind_follows_call(const struct unwind *unwind, uint64_t address, uint64_t *ret_target);

/* Steps to the caller of a frame whose size is known. */
enum unwind_step unwind_leave(struct unwind *unwind, struct partial_frame frame);
