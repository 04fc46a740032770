/* Infers how to leave a frame of HotSpot's generated code, by following its instructions from the pc to a place where
 * the frame's layout is known. The JVM needs no such rule, since it walks stacks only at safepoints. A sample can come
 * while a frame is half built, while registers are pushed around a call to C, or in a stub that declares no frame. */
#pragma once

#include "daemon/resolver/runtimes/hotspot/code_cache.h"

/* What it means when code ends with a jump, where a function would return. */
enum final_jump {
	JUMP_IS_TAIL_CALL,     /* the return address is where a call would have left it */
	JUMP_IS_RETURN,        /* the interpreter's way: it has popped the return address, and jumps there */
	JUMP_PASSES_EXCEPTION, /* the return address has been popped, and the jump leads to the caller's handler */
};

/* The rule for the frame whose next instruction is at `pc` in `blob`. Its kind is FRAME_CALLED or FRAME_UNKNOWN. It is
 * worked out once for each address, and lives as long as the cache. */
const struct frame_rule *frame_rules_find(struct code_cache *cache, struct blob *blob, uint64_t pc,
					  enum final_jump final_jump);

/* Whether an nmethod's frame at an interrupted pc has its declared size, as a quick look at the next instructions
 * shows for most. If it returns false, that may still be so. */
bool frame_rules_is_plainly_complete(const struct vm *vm, struct blob *blob, uint64_t pc);

/* Up to `size` bytes of a blob's code. They are from the profile's copy if there is one, or else read into `buffer`. */
struct cursor frame_rules_read_code(const struct process *process, const struct blob *blob, uint64_t address,
				    uint8_t *buffer, size_t size);

/* The keys of a blob's unwind_facts, beside an address. */
enum unwind_fact {
	FACT_RULE,              /* the result of frame_rules_find() */
	FACT_CALL_TARGET,       /* of the call that ends there */
	FACT_IS_IN_BODY,        /* of an nmethod, rather than in its prologue or an epilogue */
	FACT_IS_FRAMELESS_ENTRY /* 1 + whether the interpreter's codelet that starts there builds no frame */
};
