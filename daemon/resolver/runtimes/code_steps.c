#include "daemon/resolver/runtimes/code_steps.h"

#include "common/bounds.h"

/* How much code outside a function is searched for jumps back into it. Past this, its registers are not followed. */
#define MAX_OUTLYING_BYTES (16 * KIB)

static struct cursor bytes_from(const struct code *code, uint32_t offset)
{
	struct cursor bytes = cursor_of(code->data.items, code->data.count);
	return cursor_skip(&bytes, offset) < 0 ? cursor_of(NULL, 0) : bytes;
}

int code_steps_operands(const struct code *code, const struct program_data *data, uint32_t offset, struct operands *ret)
{
	return code->isa->operands(bytes_from(code, offset), data->address + offset, ret);
}

static struct register_value known(uint64_t value, bool is_address)
{
	return (struct register_value){ .value = value, .anchor = is_address ? value : 0, .is_known = true };
}

/* The value of a word of memory, if that is the thread pointer or an address in the GOT. */
static struct register_value loaded_from(const struct program_data *data, const struct operand_memory *memory)
{
	uint64_t address = (uint64_t)memory->displacement;
	if (memory->base.name || memory->index.name || !data->symbols)
		return (struct register_value){ 0 };
	if (memory->segment)
		return address == 0 ? known(THREAD_POINTER_VADDR, true) : (struct register_value){ 0 };
	return register_value_in_slot(data->symbols, address);
}

static void set_sum(struct step *step, const struct operand_register *source, uint64_t addend)
{
	if (!is_tracked(source))
		return;
	step->source = source->dwarf_number;
	step->constant.value = addend;
}

static void set_copy(const struct program_data *data, const struct operand *from, struct step *step)
{
	if (from->kind == OPERAND_IMMEDIATE)
		step->constant = known(from->immediate, is_absolute_address(data, from->immediate));
	else if (from->kind == OPERAND_REGISTER)
		set_sum(step, &from->reg, 0);
	else
		step->constant = loaded_from(data, &from->memory);
	if (from->kind == OPERAND_MEMORY && from->bytes == sizeof(uint64_t) && !from->memory.index.name &&
	    is_tracked(&from->memory.base)) {
		set_sum(step, &from->memory.base, (uint64_t)from->memory.displacement);
		step->loads_slot = true;
	}
}

static void set_address(const struct program_data *data, const struct operand_memory *memory, struct step *step)
{
	uint64_t displacement = (uint64_t)memory->displacement;
	if (memory->index.name || memory->segment)
		return;
	if (!memory->base.name)
		step->constant = known(displacement, memory->is_pc_relative || is_absolute_address(data, displacement));
	else if (!is_absolute_address(data, displacement))
		set_sum(step, &memory->base, displacement);
}

static void set_effect(const struct isa *isa, const struct program_data *data, const struct operands *operands,
		       struct step *step)
{
	const struct operand *to = &operands->items[0], *from = &operands->items[1];
	if (operands->count == 0 || to->kind != OPERAND_REGISTER || !to->is_written || !is_tracked(&to->reg))
		return;
	step->destination = to->reg.dwarf_number;
	step->is_32_bit = to->reg.bytes == 4;
	enum operation operation = isa->operation_of(operands);
	if (operation == OPERATION_INCREMENT || operation == OPERATION_DECREMENT)
		set_sum(step, &to->reg, operation == OPERATION_INCREMENT ? 1 : UINT64_MAX);
	if (operands->count != 2)
		return;
	bool has_number = from->kind == OPERAND_IMMEDIATE && !is_absolute_address(data, from->immediate);
	step->completes_page = from->kind == OPERAND_ADDRESS;
	if (from->kind == OPERAND_ADDRESS)
		set_address(data, &from->memory, step);
	else if (operation == OPERATION_COPY)
		set_copy(data, from, step);
	else if (operation == OPERATION_EXCLUSIVE_OR && !to->is_read)
		step->constant = known(0, false);
	else if (operation == OPERATION_ADD && has_number)
		set_sum(step, &to->reg, from->immediate);
	else if (operation == OPERATION_SUBTRACT && has_number)
		set_sum(step, &to->reg, -from->immediate);
	step->constant.is_page = operation == OPERATION_PAGE;
}

static uint32_t tracked_among(uint64_t registers)
{
	return (uint32_t)(registers & (REGISTER_BIT(TRACKED_REGISTERS) - 1));
}

/* Notes what the step reads, and whether an operand means something whatever the registers hold. Returns whether one is
 * an array that a counter may index. */
static bool note_operands(const struct program_data *data, const struct operands *operands, struct step *step)
{
	bool has_array = false;
	for (const struct operand *operand = operands->items; operand < operands->items + operands->count; operand++) {
		if (operand->kind == OPERAND_REGISTER) {
			step->reads |= operand->is_read ? register_bit(operand->reg.dwarf_number) : 0;
		} else if (operand->kind == OPERAND_IMMEDIATE) {
			step->has_operand_of_note |= operand->immediate > UINT16_MAX;
		} else {
			const struct operand_memory *memory = &operand->memory;
			bool is_fixed = memory->segment || is_absolute_address(data, (uint64_t)memory->displacement);
			bool has_registers = memory->base.name || memory->index.name;
			step->has_operand_of_note |= is_fixed || !has_registers;
			step->address_registers |= tracked_among(register_bit(memory->base.dwarf_number) |
								 register_bit(memory->index.dwarf_number));
			has_array |= is_fixed && has_registers;
		}
	}
	if (step->flow == FLOW_CALL || step->flow == FLOW_JUMP)
		step->address_registers |= tracked_among(step->reads);
	return has_array;
}

static void mark_entries_from(const struct code *code, const struct program_data *data, struct cursor part,
			      uint64_t address, step_vec *steps)
{
	while (part.left > 0) {
		struct decoded decoded = { .length = 1 };
		code->isa->decode(part, address, &decoded);
		uint32_t index = decoded.target ? steps_find(steps, decoded.target - data->address) : NO_STEP;
		if (index != NO_STEP)
			steps->items[index].is_entry = true;
		address += decoded.length;
		cursor_skip(&part, decoded.length);
	}
}

/* Marks the steps at which code that the function jumps to comes back. Returns false if they cannot all be found. */
static bool mark_entries(const struct code *code, const struct program_data *data, u64_vec *exits, step_vec *steps)
{
	uint64_t searched = 0, start = 0;
	struct cursor part = { 0 };
	vec_sort(exits, compare_u64);
	vec_foreach(address, exits) {
		if (*address - start < part.left)
			continue;
		part = data->outlying_part(data->context, *address, &start);
		searched += part.left;
		if (searched > MAX_OUTLYING_BYTES)
			return false;
		mark_entries_from(code, data, part, start, steps);
	}
	return true;
}

bool code_steps_make(const struct code *code, const struct program_data *data, step_vec *steps)
{
	_cleanup_vec_ u64_vec exits = { 0 };
	uint64_t kept = data->is_go ? 0 : code->isa->kept_by_calls;
	bool has_address = false, is_all_code = true;
	for (uint32_t offset = 0; offset < MIN(code->size, code->data.count);) {
		struct decoded decoded = { .length = 1, .flow = FLOW_TRAP };
		struct operands operands;
		struct step step = { offset, NO_STEP, .destination = NO_DWARF_NUMBER, .source = NO_DWARF_NUMBER };
		is_all_code &= code->isa->decode(bytes_from(code, offset), data->address + offset, &decoded) == 0;
		step.flow = decoded.flow;
		bool is_jump = decoded.flow == FLOW_JUMP || decoded.flow == FLOW_BRANCH;
		if (is_jump && decoded.target - data->address < code->size)
			step.target = (uint32_t)(decoded.target - data->address);
		else if (is_jump && decoded.target)
			vec_add(&exits, decoded.target);
		step.is_indirect = is_jump && !decoded.target && !decoded.is_pc_relative;

		bool has_operands = !decoded.target && decoded.flow != FLOW_PADDING && decoded.flow != FLOW_TRAP;
		if (has_operands && code_steps_operands(code, data, offset, &operands) == 0) {
			step.overwrites = operands.overwrites;
			set_effect(code->isa, data, &operands, &step);
			has_address |= note_operands(data, &operands, &step);
			has_address |= step.constant.is_known && step.constant.anchor;
		}
		if (decoded.flow == FLOW_CALL)
			step.overwrites |= ~kept;
		vec_add(steps, step);
		offset += decoded.length;
	}
	return has_address && is_all_code && data->outlying_part && mark_entries(code, data, &exits, steps);
}
