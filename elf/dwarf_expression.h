/* Evaluates the DWARF expressions (DWARF 5, section 2.5) in call frame information. libdw parses them but offers no
 * evaluator. Only the operations that compilers, linkers and libc use there are supported; none of them branches, so
 * evaluation always ends. */
#pragma once

#include <elfutils/libdw.h>

#include "common/cursor.h"
#include "isa/isa.h"

/* What an expression can read: the registers of one frame, and the copy of its thread's stack. */
struct frame_state {
	struct registers *registers;
	uint64_t stack_start; /* the address that the copy starts at */
	struct cursor stack;
	uint8_t word_bytes;
	uint64_t *missed_address; /* set by the first read outside the copy */
};

/* Reads the word at an address. Returns false if that lies outside the copy of the stack. */
static inline bool frame_state_peek(const struct frame_state *state, uint64_t address, uint64_t *ret)
{
	uint32_t narrow;
	if (state->word_bytes == sizeof(*ret))
		return cursor_peek(state->stack, address - state->stack_start, ret) == 0;
	if (cursor_peek(state->stack, address - state->stack_start, &narrow) < 0)
		return false;
	*ret = narrow;
	return true;
}

/* Notes that a word was needed which the copy lacks. */
static inline void frame_state_miss(const struct frame_state *state, uint64_t address)
{
	if (*state->missed_address == 0)
		*state->missed_address = address;
}

/* The word at an address. If the copy lacks it, this notes the address and returns 0. */
static inline uint64_t frame_state_read(const struct frame_state *state, uint64_t address)
{
	uint64_t value;
	if (frame_state_peek(state, address, &value))
		return value;
	frame_state_miss(state, address);
	return 0;
}

/* `cfa` is the frame's canonical frame address. *ret_is_value is false if *ret is the address at which the value is
 * stored. Returns 0, -EFAULT for a word that was not copied, or -EOPNOTSUPP for an unsupported operation or a register
 * whose value is not known. */
int dwarf_expression_evaluate(const struct isa *isa, const struct frame_state *state, const Dwarf_Op *operations,
			      size_t count, uint64_t cfa, uint64_t *ret, bool *ret_is_value);
