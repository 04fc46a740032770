#include "elf/variables/place.h"

#include <dwarf.h>

#include "elf/lines/dwarf_reader.h"

static struct place make_place(enum place_kind kind, uint64_t dwarf_number, uint64_t offset)
{
	if (dwarf_number > INT16_MAX || (int64_t)offset != (int32_t)offset)
		return (struct place){ PLACE_NONE };
	return (struct place){ kind, (uint16_t)dwarf_number, (int32_t)offset };
}

/* Passes over the operands of an operation that names no place, so that the pieces after it can be read. The reader
 * fails at an operation that compilers seldom put in a piece. */
static void skip_operands(struct reader *reader, unsigned operation)
{
	switch (operation) {
	case DW_OP_const1u ... DW_OP_const8s:
		read_part(reader, 1U << (operation - DW_OP_const1u) / 2);
		break;
	case DW_OP_deref_size:
		read_part(reader, 1);
		break;
	case DW_OP_constu:
	case DW_OP_consts:
	case DW_OP_plus_uconst:
	case DW_OP_addrx:
	case DW_OP_convert:
	case DW_OP_GNU_convert:
		read_unsigned(reader);
		break;
	case DW_OP_implicit_value:
	case DW_OP_entry_value:
	case DW_OP_GNU_entry_value:
		read_part(reader, read_unsigned(reader));
		break;
	case DW_OP_deref:
	case DW_OP_dup ... DW_OP_over:
	case DW_OP_swap ... DW_OP_plus:
	case DW_OP_shl ... DW_OP_xor:
	case DW_OP_eq ... DW_OP_ne:
	case DW_OP_lit0 ... DW_OP_lit31:
	case DW_OP_stack_value:
		break;
	default:
		reader->has_failed = true;
	}
}

/* The place that an operation names if it stands alone. */
static struct place read_operation(struct reader *reader, unsigned operation, const struct place *frame_base)
{
	switch (operation) {
	case DW_OP_reg0 ... DW_OP_reg31:
		return make_place(PLACE_REGISTER, operation - DW_OP_reg0, 0);
	case DW_OP_regx:
		return make_place(PLACE_REGISTER, read_unsigned(reader), 0);
	case DW_OP_breg0 ... DW_OP_breg31:
		return make_place(PLACE_MEMORY, operation - DW_OP_breg0, read_leb128(reader, true));
	case DW_OP_bregx: {
		uint64_t dwarf_number = read_unsigned(reader);
		return make_place(PLACE_MEMORY, dwarf_number, read_leb128(reader, true));
	}
	case DW_OP_fbreg:
		return make_place(frame_base->kind, frame_base->dwarf_number,
				  (uint64_t)frame_base->offset + read_leb128(reader, true));
	case DW_OP_call_frame_cfa:
		return make_place(PLACE_FRAME, 0, 0);
	default:
		skip_operands(reader, operation);
		return (struct place){ PLACE_NONE };
	}
}

struct place place_of_frame_base(struct cursor expression)
{
	struct place places[MAX_PLACES], none = { PLACE_NONE };
	if (places_read(expression, &none, places) != 1 || places[0].part_bytes != 0)
		return none;
	if (places[0].kind == PLACE_REGISTER)
		places[0].kind = PLACE_MEMORY;
	return places[0];
}

size_t places_read(struct cursor expression, const struct place *frame_base, struct place ret[MAX_PLACES])
{
	struct reader reader = { expression };
	struct place place = { PLACE_NONE };
	size_t count = 0, operations = 0;
	uint32_t part_offset = 0;
	while (reader.input.left > 0 && !reader.has_failed && count < MAX_PLACES) {
		unsigned operation = (unsigned)read_fixed(&reader, 1);
		if (operation != DW_OP_piece) {
			place = read_operation(&reader, operation, frame_base);
			operations++;
			continue;
		}
		uint64_t bytes = read_unsigned(&reader);
		if (bytes == 0 || bytes > UINT32_MAX - part_offset)
			return count;
		place.part_offset = part_offset;
		place.part_bytes = (uint32_t)bytes;
		if (operations == 1 && place.kind != PLACE_NONE)
			ret[count++] = place;
		part_offset += place.part_bytes;
		operations = 0;
	}
	if (part_offset == 0 && operations == 1 && place.kind != PLACE_NONE && !reader.has_failed)
		ret[count++] = place;
	return count;
}
