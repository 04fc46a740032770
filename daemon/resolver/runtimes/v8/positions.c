#include "daemon/resolver/runtimes/v8/positions.h"

#define PREFIX_COUNT 4 /* Wide, ExtraWide, and the same two for the debugger */

struct v8_position v8_position_unpack(uint64_t bits)
{
	bool is_external = bits & 1; /* a line of V8's own sources */
	return (struct v8_position){ is_external ? -1 : (int32_t)(bits >> 1 & 0x3fffffff) - 1,
				     (int32_t)(bits >> 31 & 0xffff) - 1 };
}

static bool read_unsigned(struct cursor *table, uint64_t *ret)
{
	*ret = 0;
	uint8_t byte = 0x80;
	for (unsigned shift = 0; byte & 0x80; shift += 7) {
		if (shift >= 64 || cursor_read(table, &byte) < 0)
			return false;
		*ret |= (uint64_t)(byte & 0x7f) << shift;
	}
	return true;
}

void v8_positions_decode(struct cursor table, v8_position_vec *out)
{
	int64_t offset = -1;
	uint64_t bits = 0;
	for (uint64_t step, change; read_unsigned(&table, &step) && read_unsigned(&table, &change);) {
		/* Both are in zigzag form. The sign of the first tells only a statement from an expression. */
		if (step > UINT32_MAX || (offset += (int64_t)(step >> 1)) > INT32_MAX)
			return;
		bits += change >> 1 ^ -(change & 1);
		vec_add(out, { (int32_t)offset, v8_position_unpack(bits) });
	}
}

static bool skip_bytecode(const struct v8_layout *layout, struct cursor *bytecode)
{
	uint8_t opcode;
	size_t row = 0;
	if (cursor_read(bytecode, &opcode) < 0)
		return false;
	if (opcode < PREFIX_COUNT) {
		row = 1 + opcode % 2U;
		if (cursor_read(bytecode, &opcode) < 0)
			return false;
	}
	return opcode < layout->bytecode_count &&
	       cursor_skip(bytecode, layout->bytecode_sizes[row * layout->bytecode_count + opcode] - 1U) == 0;
}

bool v8_positions_translate(const struct v8_layout *layout, struct cursor lengths, struct cursor bytecode,
			    const v8_position_vec *positions, v8_position_vec *out)
{
	size_t size = bytecode.left, next = 0, first = out->count;
	uint64_t start = 0;
	int64_t offset = -1; /* the prologue comes first */
	for (uint64_t length; read_unsigned(&lengths, &length) && length <= INT32_MAX - start; start += length) {
		size_t passed = next;
		while (next < positions->count && positions->items[next].offset <= offset)
			next++;
		if (next > passed)
			vec_add(out, { (int32_t)start, positions->items[next - 1].position });
		if (offset >= 0 && !skip_bytecode(layout, &bytecode))
			break;
		offset = (int64_t)(size - bytecode.left);
		if (bytecode.left == 0 && lengths.left == 0)
			return true;
	}
	out->count = first;
	return false;
}
