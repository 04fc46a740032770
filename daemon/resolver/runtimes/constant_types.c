#include "daemon/resolver/runtimes/constant_types.h"

static struct lanes lanes_of(const struct isa *isa, const struct operands *operands, const struct operand *operand)
{
	if (isa->treatment_of(operands) == TREATED_AS_BITS || operand->element_bytes > 10)
		return (struct lanes){ ELEMENT_OTHER, 0 };
	return (struct lanes){ operand->element_type, operand->element_bytes };
}

static uint64_t bit_of(const struct operand *operand)
{
	return operand->kind == OPERAND_REGISTER ? register_bit(operand->reg.dwarf_number) : 0;
}

/* The last operand that reads one of the registers, or NULL. */
static const struct operand *find_reader(const struct operands *operands, uint64_t registers)
{
	for (size_t i = operands->count; i-- > 0;)
		if (operands->items[i].is_read && bit_of(&operands->items[i]) & registers)
			return &operands->items[i];
	return NULL;
}

bool constant_type_find(const struct code *code, const struct program_data *data, const step_vec *steps, size_t index,
			const struct operands *operands, const struct operand *operand, struct lanes *ret)
{
	if (code->isa->treatment_of(operands) != TREATED_AS_CARGO) {
		*ret = lanes_of(code->isa, operands, operand);
		return true;
	}
	uint64_t holders = bit_of(&operands->items[0]);
	size_t next = index + 1;
	for (unsigned count = 0; count < MAX_FOLLOWED_STEPS && next < steps->count && holders; count++) {
		const struct step *step = &steps->items[next++];
		struct operands user;
		const struct operand *reader = NULL;
		if (step->reads & holders && code_steps_operands(code, data, step->offset, &user) == 0)
			reader = find_reader(&user, holders);
		if (reader && code->isa->treatment_of(&user) != TREATED_AS_CARGO) {
			*ret = lanes_of(code->isa, &user, reader);
			return true;
		}
		holders &= ~step->overwrites;
		if (reader)
			holders |= bit_of(&user.items[0]) & step->overwrites;
		if (step->flow == FLOW_JUMP)
			next = steps_find(steps, step->target);
		else if (step->flow == FLOW_RETURN || step->flow == FLOW_TRAP)
			break;
	}
	return false;
}
