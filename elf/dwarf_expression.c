#include "elf/dwarf_expression.h"

#include <dwarf.h>

#define MAX_DEPTH 16

/* Returns false if the operation is not one that pushes a value. */
static bool value_of(const struct unwind *unwind, const Dwarf_Op *operation, uint64_t top, uint64_t *ret,
		     bool *is_value)
{
	unsigned atom = operation->atom;
	uint64_t number = atom == DW_OP_bregx || atom == DW_OP_regx ? operation->number : atom - DW_OP_breg0;
	if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31)
		*ret = atom - DW_OP_lit0;
	else if (atom >= DW_OP_const1u && atom <= DW_OP_consts)
		*ret = operation->number;
	else if (atom == DW_OP_call_frame_cfa)
		*ret = top;
	else if (number < REGISTER_COUNT && unwind->registers.known & 1U << number)
		*ret = unwind->registers.values[number] + (atom == DW_OP_regx    ? 0
							   : atom == DW_OP_bregx ? operation->number2
										 : operation->number);
	else
		return false;
	*is_value |= atom == DW_OP_regx;
	return true;
}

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

int dwarf_expression_evaluate(const struct unwind *unwind, const Dwarf_Op *operations, size_t count, uint64_t top,
			      uint64_t *ret, bool *ret_is_value)
{
	uint64_t stack[MAX_DEPTH];
	size_t depth = 0;
	*ret_is_value = false;
	for (size_t i = 0; i < count; i++) {
		const Dwarf_Op *operation = &operations[i];
		if (depth < MAX_DEPTH && value_of(unwind, operation, top, &stack[depth], ret_is_value))
			depth++;
		else if (depth > 0 && operation->atom == DW_OP_plus_uconst)
			stack[depth - 1] += operation->number;
		else if (depth > 0 && operation->atom == DW_OP_deref)
			stack[depth - 1] = unwind_read(unwind, stack[depth - 1]);
		else if (operation->atom == DW_OP_stack_value)
			*ret_is_value = true;
		else if (depth > 1 && combine(operation->atom, &stack[depth - 2], stack[depth - 1]))
			depth--;
		else
			return -EOPNOTSUPP;
	}
	if (depth == 0)
		return -EOPNOTSUPP;
	*ret = stack[depth - 1];
	return 0;
}
