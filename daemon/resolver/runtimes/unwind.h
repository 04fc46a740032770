/* The state of a stack walk, and the steps that the runtimes' unwinders share. The loop is in unwind_stack.c. */
#pragma once

#include "daemon/resolver/runtimes/runtime.h"

struct unwind {
	struct process *process;
	uint64_t time_ns;
	struct registers registers; /* of the frame that is being left */
	uint64_t stack_start;
	struct cursor stack;
	bool is_interrupted; /* the frame's pc is that of its next instruction, rather than a return address */
	bool is_sampled;     /* and that instruction is the one that the sample is charged to */
	u32_vec *locations;  /* innermost first */
};

void unwind_rules_free(struct unwind_rules *rules);

/* The address that stands for the frame: a return address can be the first byte of another function. */
static inline uint64_t unwind_address(const struct unwind *unwind)
{
	return unwind->registers.values[REGISTER_PC] - !unwind->is_interrupted;
}

/* Adds the location of an address, and returns it. */
uint32_t unwind_add_frame(struct unwind *unwind, uint64_t address);

/* 0 outside the copy. */
uint64_t unwind_read(const struct unwind *unwind, uint64_t address);

/* 0 if it is not known. */
uint64_t unwind_register(const struct unwind *unwind, unsigned number);

/* Goes to a caller of which only these three registers are known; a frame pointer of 0 is not. */
enum unwind_step unwind_return(struct unwind *unwind, uint64_t pc, uint64_t sp, uint64_t fp);

/* Whether the bytes before an address are a call. *ret_target is where to, or 0 if that is not in the instruction. */
bool unwind_follows_call(const struct unwind *unwind, uint64_t address, uint64_t *ret_target);

/* Steps to the caller of a frame whose size is known. */
enum unwind_step unwind_leave(struct unwind *unwind, struct partial_frame frame);

/* Old names, until their callers use isa_host(). */
#define frame_rest partial_frame
#define unwind_frame_before_return isa_host()->frame_before_return
#define unwind_frame_after_entry isa_host()->frame_after_entry
