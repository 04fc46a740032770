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

/* What is left of a frame, going by the instructions from an address to a return: the bytes between the stack
 * pointer and the return address. */
struct frame_rest {
	int64_t bytes;     /* -1 if no return is near, or the frame pointer decides */
	bool has_saved_fp; /* just below the return address */
};

struct frame_rest unwind_frame_before_return(struct cursor code);

/* The same going by the instructions from a function's entry, of which `code` holds those that have run; -1 once
 * they have made a frame of complete_bytes. */
struct frame_rest unwind_frame_after_entry(struct cursor code, int64_t complete_bytes);

enum unwind_step unwind_leave(struct unwind *unwind, struct frame_rest rest);
