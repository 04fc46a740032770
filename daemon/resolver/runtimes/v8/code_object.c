#include "daemon/resolver/runtimes/v8/code_object.h"

#include "daemon/resolver/runtimes/v8/stacks/cpu.h"

#include "daemon/resolver/runtimes/v8/function_index.h"

#define STREAM_CODE 8 /* where an InstructionStream points to its Code */
#define KIND_MASK 15
#define KIND_REGEXP 3
#define BYTECODE_LENGTH 8
/* Code that is too large for a page has a longer one to itself, and begins within so many bytes of its start. */
#define LARGE_PAGE_HEADER_BYTES MAX(32 * KIB, 2 * (uint64_t)getpagesize() + KIB)
#define MAX_INLININGS 65535

static enum v8_tier tier_of(const struct v8_layout *layout, unsigned kind)
{
	unsigned above_baseline = kind - layout->code.baseline_kind;
	if (above_baseline <= V8_TURBOFAN - V8_SPARKPLUG)
		return V8_SPARKPLUG + above_baseline;
	return kind == KIND_REGEXP ? V8_REGEXP : V8_STUB;
}

/* V8 10 empties this array when it deoptimizes the code. */
static void read_deoptimization_data(struct v8 *v8, uint64_t value, struct v8_code_object *code)
{
	struct v8_object data;
	if (v8_read_object(v8, value, &data) != V8_FIXED_ARRAY)
		return;
	code->optimization_id = v8_smi(v8_read_item(v8, &data, v8->layout.deoptimization.shared_info - 1));
	code->shared_info = v8_read_item(v8, &data, v8->layout.deoptimization.shared_info);
	code->literals = v8_read_item(v8, &data, v8->layout.deoptimization.literals);
	code->inlining = v8_read_item(v8, &data, v8->layout.deoptimization.inlining);
}

/* Reads the code whose instructions would follow a header. */
static bool read_code(struct v8 *v8, uint64_t header, struct v8_code_object *ret)
{
	const struct v8_layout *layout = &v8->layout;
	uint64_t start = header + layout->code.header_bytes;
	uint64_t value = layout->code.stream ? v8_read_word(v8, header + STREAM_CODE) : header + 1;
	struct v8_object code;
	if (v8_read_object(v8, value, &code) != V8_CODE)
		return false;
	bool points_back =
		v8_field(&code, layout->code.stream) == header + 1 && v8_field(&code, layout->code.start) == start;
	if (layout->code.stream && !points_back)
		return false;
	*ret = (struct v8_code_object){ .tier = tier_of(layout, v8_field(&code, layout->code.flags) & KIND_MASK),
					.start = start,
					.size = (uint32_t)v8_field(&code, layout->code.size),
					.object = value,
					.positions = v8_field(&code, layout->code.positions) };
	if (ret->tier == V8_SPARKPLUG)
		ret->bytecode_array = v8_bytecode_of(v8, v8_field(&code, layout->code.data));
	else if (ret->tier == V8_MAGLEV || ret->tier == V8_TURBOFAN)
		read_deoptimization_data(v8, v8_field(&code, layout->code.data), ret);
	return ret->size <= MAX_CODE_BYTES;
}

bool v8_code_object_find(struct v8 *v8, uint64_t page, uint64_t address, uint64_t *header_map,
			 struct v8_code_object *ret)
{
	enum v8_type header_type = v8->layout.code.stream ? V8_INSTRUCTION_STREAM : V8_CODE;
	uint64_t offset = address - page < V8_PAGE_BYTES ? address - page : LARGE_PAGE_HEADER_BYTES;
	for (offset -= offset % v8_least_code_alignment; offset > v8->layout.code.header_bytes;
	     offset -= v8_least_code_alignment) {
		uint64_t header = page + offset - v8->layout.code.header_bytes;
		if (offset % READ_CACHE_PAGE_BYTES == 0 && !v8_spend(v8, 1))
			return false;
		uint64_t map = v8_read_word(v8, header);
		if (*header_map ? map != *header_map : v8_type_of_map(v8, map) != header_type)
			continue;
		if (!read_code(v8, header, ret))
			return false;
		*header_map = map;
		return address - ret->start < ret->size;
	}
	return false;
}

bool v8_code_object_of_bytecode(struct v8 *v8, uint64_t value, struct v8_code_object *ret)
{
	struct v8_object array;
	if (v8_read_object(v8, value, &array) != V8_BYTECODE_ARRAY)
		return false;
	*ret = (struct v8_code_object){ .tier = V8_IGNITION,
					.start = array.address,
					.size = (uint32_t)v8_smi(v8_field(&array, BYTECODE_LENGTH)),
					.object = array.address + 1,
					.positions = v8_field(&array, v8->layout.bytecode_array.positions),
					.bytecode_array = array.address + 1 };
	return ret->size > 0 && ret->size < MAX_CODE_BYTES;
}

int32_t v8_bytecode_read_start(struct v8 *v8, uint64_t bytecode_array)
{
	struct v8_code_object bytecode;
	struct v8_object table;
	if (!v8_code_object_of_bytecode(v8, bytecode_array, &bytecode) ||
	    v8_read_object(v8, bytecode.positions, &table) != V8_BYTE_ARRAY)
		return -1;
	const size_t longest_entry = 16;
	size_t size = MIN((uint32_t)v8_smi(v8_field(&table, BYTECODE_LENGTH)), longest_entry);
	_cleanup_vec_ v8_position_vec first = { 0 };
	v8_positions_decode(cursor_of(table.bytes + V8_ARRAY_HEADER_BYTES, size), &first);
	return first.count > 0 && first.items[0].offset == -1 ? first.items[0].position.script_offset : -1;
}

static void read_positions(struct v8 *v8, uint64_t value, v8_position_vec *out)
{
	_cleanup_vec_ byte_vec table = { 0 };
	if (v8_read_bytes(v8, value, &table) && table.count <= MAX_CODE_BYTES)
		v8_positions_decode(cursor_of(table.items, table.count), out);
}

static void read_sparkplug_positions(struct v8 *v8, const struct v8_code_object *code, v8_position_vec *out)
{
	struct v8_code_object source;
	_cleanup_vec_ byte_vec lengths = { 0 };
	_cleanup_vec_ byte_vec bytecode = { 0 };
	_cleanup_vec_ v8_position_vec positions = { 0 };
	if (!v8_code_object_of_bytecode(v8, code->bytecode_array, &source) ||
	    !v8_read_bytes(v8, code->positions, &lengths) || !v8_read_bytes(v8, source.object, &bytecode))
		return;
	read_positions(v8, source.positions, &positions);
	v8_positions_translate(&v8->layout, cursor_of(lengths.items, lengths.count),
			       cursor_of(bytecode.items, bytecode.count), &positions, out);
}

void v8_code_tables_read(struct v8 *v8, const struct v8_code_object *object, struct v8_code_tables *ret)
{
	if (object->tier == V8_SPARKPLUG)
		read_sparkplug_positions(v8, object, &ret->positions);
	else if (object->tier <= V8_TURBOFAN)
		read_positions(v8, object->positions, &ret->positions);

	_cleanup_vec_ byte_vec bytes = { 0 };
	v8_read_bytes(v8, object->inlining, &bytes);
	struct cursor table = cursor_of(bytes.items, bytes.count);
	struct {
		uint64_t position;
		int32_t literal, padding;
	} entry;
	while (ret->inlinings.count < MAX_INLININGS && cursor_read(&table, &entry) == 0)
		vec_add(&ret->inlinings, { v8_position_unpack(entry.position), entry.literal });
}

void v8_code_tables_clear(struct v8_code_tables *tables)
{
	vec_free(&tables->positions);
	vec_free(&tables->inlinings);
}
