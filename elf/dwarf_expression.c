#include "elf/dwarf_expression.h"

#include <dwarf.h>

#define MAX_DEPTH 16

static bool read_register(const struct isa *isa, const struct registers *registers, uint64_t number, uint64_t offset,
			  uint64_t *ret)
{
	if (number >= isa->register_count || !(registers->known & REGISTER_BIT(isa->register_slots[number])))
		return false;
	*ret = registers->values[isa->register_slots[number]] + offset;
	return true;
}

/* The value that an operation pushes. Returns false for any other kind of operation, and for an unknown register. */
static bool operand_of(const struct isa *isa, const struct registers *registers, const Dwarf_Op *operation,
		       uint64_t cfa, uint64_t *ret)
{
	unsigned atom = operation->atom;
	if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31)
		return read_register(isa, registers, atom - DW_OP_breg0, operation->number, ret);
	if (atom == DW_OP_bregx)
		return read_register(isa, registers, operation->number, operation->number2, ret);
	if (atom == DW_OP_regx)
		return read_register(isa, registers, operation->number, 0, ret);

	if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31)
		*ret = atom - DW_OP_lit0;
	else if (atom >= DW_OP_const1u && atom <= DW_OP_consts)
		*ret = operation->number;
	else if (atom == DW_OP_call_frame_cfa)
		*ret = cfa;
	else
		return false;
	return true;
}

/* Applies a binary operator. Returns false for any other operation. */
static bool combine(unsigned atom, uint64_t *left, uint64_t right)
{
	switch (atom) {
	case DW_OP_plus:
		*left += right;
		return true;
	case DW_OP_minus:
		*left -= right;
		return true;
	case DW_OP_mul:
		*left *= right;
		return true;
	case DW_OP_and:
		*left &= right;
		return true;
	case DW_OP_shl:
		*left <<= right % 64;
		return true;
	case DW_OP_ge:
		*left = (int64_t)*left >= (int64_t)right;
		return true;
	default:
		return false;
	}
}

static int dereference(const struct frame_state *state, uint64_t *value)
{
	if (frame_state_peek(state, *value, value))
		return 0;
	frame_state_miss(state, *value);
	return -EFAULT;
}

int dwarf_expression_evaluate(const struct isa *isa, const struct frame_state *state, const Dwarf_Op *operations,
			      size_t count, uint64_t cfa, uint64_t *ret, bool *ret_is_value)
{
	uint64_t stack[MAX_DEPTH];
	size_t depth = 0;
	*ret_is_value = false;
	for (size_t i = 0; i < count; i++) {
		const Dwarf_Op *operation = &operations[i];
		int r = 0;
		if (depth < MAX_DEPTH && operand_of(isa, state->registers, operation, cfa, &stack[depth]))
			depth++;
		else if (depth > 0 && operation->atom == DW_OP_plus_uconst)
			stack[depth - 1] += operation->number;
		else if (depth > 0 && operation->atom == DW_OP_deref)
			r = dereference(state, &stack[depth - 1]);
		else if (operation->atom == DW_OP_stack_value)
			*ret_is_value = true;
		else if (depth > 1 && combine(operation->atom, &stack[depth - 2], stack[depth - 1]))
			depth--;
		else
			r = -EOPNOTSUPP;
		if (r < 0)
			return r;
		/* DW_OP_regx names the register that holds the value, and not an address. */
		*ret_is_value |= operation->atom == DW_OP_regx;
	}
	if (depth == 0)
		return -EOPNOTSUPP;
	*ret = state->word_bytes == 4 ? (uint32_t)stack[depth - 1] : stack[depth - 1];
	return 0;
}
