/* Evaluates the DWARF expressions (DWARF 5, section 2.5) in call frame information. libdw parses them but offers no
 * evaluator. Only the operations that compilers, linkers and libc use there are supported; none of them branches, so
 * evaluation always ends. */
#pragma once

#include <elfutils/libdw.h>

#include "common/cursor.h"
#include "isa/registers.h"

/* What an expression can read: the registers of one frame, and the copy of its thread's stack. */
struct frame_state {
	struct registers *registers;
	uint64_t stack_start; /* the address that the copy starts at */
	struct cursor stack;
};

/* The word at an address, or 0 if that lies outside the copy of the stack. */
static inline uint64_t frame_state_read(const struct frame_state *state, uint64_t address)
{
	uint64_t value;
	return cursor_peek(state->stack, address - state->stack_start, &value) < 0 ? 0 : value;
}

/* `cfa` is the frame's canonical frame address. *ret_is_value is false if *ret is the address at which the value is
 * stored. Returns 0, or -EOPNOTSUPP for an unsupported operation or a register whose value is not known. */
int dwarf_expression_evaluate(const struct frame_state *state, const Dwarf_Op *operations, size_t count, uint64_t cfa,
			      uint64_t *ret, bool *ret_is_value);
