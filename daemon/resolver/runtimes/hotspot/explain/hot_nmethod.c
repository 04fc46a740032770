#include "daemon/resolver/runtimes/hotspot/explain/hot_nmethod.h"

#include "daemon/resolver/runtimes/hotspot/explain/idioms.h"

/* A slow path first saves each live value. */
#define MAX_LOAD_DISTANCE 256

static void add_instruction(struct hot_nmethod *nmethod, uint32_t offset, struct decoded decoded)
{
	const struct code *code = nmethod->code;
	struct operands operands;
	if (code->isa->operands(cursor_of(code->data.items + offset, decoded.length), code->address + offset,
				&operands) < 0)
		operands = (struct operands){ .mnemonic = "" };
	idioms_join_constant(cursor_of(code->data.items + offset, code->data.count - offset), &operands);
	vec_add(&nmethod->instructions,
		{ offset, decoded, (uint32_t)nmethod->operands.count, operands.count, operands.is_move,
		  operands.mnemonic, operands.overwrites, operands.other_bits });
	for (size_t i = 0; i < operands.count; i++)
		vec_add(&nmethod->operands, operands.items[i]);
}

/* A landmark always starts an instruction, so none is decoded across one. That brings the sweep back in step after
 * embedded data. */
void hot_nmethod_decode(struct hot_nmethod *nmethod)
{
	const struct code *code = nmethod->code;
	for (uint32_t offset = 0; offset < code->data.count;) {
		uint64_t address = code->address + offset, size = code->data.count - offset;
		for (size_t i = 0; i < LANDMARK_COUNT; i++)
			if (nmethod->blob->landmarks[i] > address)
				size = MIN(size, nmethod->blob->landmarks[i] - address);
		struct decoded decoded = { .length = 1 };
		if (code->isa->decode(cursor_of(code->data.items + offset, size), address, &decoded) == 0)
			add_instruction(nmethod, offset, decoded);
		offset += decoded.length;
	}
}

void hot_nmethod_clear(struct hot_nmethod *nmethod)
{
	vec_free(&nmethod->instructions);
	vec_free(&nmethod->operands);
}

ssize_t hot_nmethod_find(const struct hot_nmethod *nmethod, uint64_t offset)
{
	size_t index = vec_partition_point(&nmethod->instructions, it->offset < offset);
	bool is_found = index < nmethod->instructions.count && nmethod->instructions.items[index].offset == offset;
	return is_found ? (ssize_t)index : -1;
}

struct operands hot_nmethod_operands(const struct hot_nmethod *nmethod, size_t index)
{
	const struct hot_instruction *instruction = &nmethod->instructions.items[index];
	struct operands operands = { .count = instruction->operand_count,
				     .mnemonic = instruction->mnemonic,
				     .length = instruction->decoded.length,
				     .is_move = instruction->is_move,
				     .overwrites = instruction->overwrites,
				     .other_bits = instruction->other_bits };
	for (size_t i = 0; i < operands.count; i++)
		operands.items[i] = nmethod->operands.items[instruction->first_operand + i];
	return operands;
}

void hot_nmethod_note(struct hot_nmethod *nmethod, size_t index, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	_cleanup_free_ char *text = xvasprintf(format, arguments);
	va_end(arguments);
	vec_add(&nmethod->code->operand_notes,
		{ nmethod->instructions.items[index].offset, catalog_string(nmethod->vm->catalog, text) });
}

ssize_t hot_nmethod_find_load(const struct hot_nmethod *nmethod, size_t index, int dwarf_number)
{
	for (size_t i = index; i-- > 0 && index - i <= MAX_LOAD_DISTANCE;) {
		const struct hot_instruction *instruction = &nmethod->instructions.items[i];
		if (instruction->decoded.flow != FLOW_NEXT && instruction->decoded.flow != FLOW_PADDING)
			break;
		bool is_piece = nmethod->code->isa->has_piece_of_address && !instruction->decoded.reference &&
				nmethod->code->isa->has_piece_of_address(
					cursor_of(nmethod->code->data.items, nmethod->code->data.count),
					nmethod->code->address, instruction->offset);
		if (instruction->overwrites & register_bit(dwarf_number) && !is_piece &&
		    !streq(instruction->mnemonic, "movk"))
			return (ssize_t)i;
	}
	return -1;
}
