#include "daemon/resolver/runtimes/v8/objects.h"

#include "common/os/clock.h"

/* Enough for the first look at a bundle of 100,000 functions. */
#define UNITS_PER_SECOND 250000
#define BYTES_PER_UNIT (2 * KIB)
#define MAX_ARRAY_BYTES (32 * MIB)
#define MAX_CACHED_MAPS 4096
#define STRING_CHUNK_BYTES (64 * KIB)

#define MAP_INSTANCE_TYPE 12
#define ARRAY_LENGTH 8
#define LIST_LENGTH 16
#define LIST_ITEMS 24

/* The low bits of a string's instance type. */
enum {
	STRING_SEQUENTIAL = 0,
	STRING_CONS = 1,
	STRING_EXTERNAL = 2,
	STRING_SLICED = 3,
	STRING_THIN = 5,
	STRING_SHAPE_MASK = 7,
	STRING_IS_LATIN_1 = 8,
	STRING_IS_UNCACHED = 16, /* only a virtual call would give the characters of such an external string */
};

#define STRING_FIRST 16  /* the characters, or the first part, the parent or the actual string */
#define STRING_SECOND 24 /* the second part, the offset in the parent, or the external characters */

bool v8_spend(struct v8 *v8, size_t units)
{
	v8->spent += units;
	if (v8->spent <= UNITS_PER_SECOND)
		return true;
	uint64_t now = now_ns();
	if (now - v8->spent_since_ns < NS_PER_S)
		return false;
	v8->spent_since_ns = now;
	v8->spent = units;
	return true;
}

uint64_t v8_read_word(const struct v8 *v8, uint64_t address)
{
	uint64_t word;
	return process_read(v8->process, address, &word, sizeof(word)) < 0 ? 0 : word;
}

static bool read_block(struct v8 *v8, uint64_t address, void *buffer, size_t size)
{
	return v8_spend(v8, 1 + size / BYTES_PER_UNIT) && process_read(v8->process, address, buffer, size) == 0;
}

static uint16_t read_instance_type(const struct v8 *v8, uint64_t map)
{
	return (uint16_t)(v8_read_word(v8, v8_address(map) + 8) >> (MAP_INSTANCE_TYPE - 8) * 8);
}

/* The Maps of V8's own objects never move, so their types are remembered. Returns -1 for what is not a Map. */
static int instance_type_of(struct v8 *v8, uint64_t map)
{
	if (!v8_is_reference(map) || map & 2)
		return -1;
	uint64_t known = map_get(&v8->instance_types, map, 0);
	if (known)
		return (int)known - 1;
	uint64_t meta_map = v8_spend(v8, 2) ? v8_read_word(v8, v8_address(map)) : 0;
	if (!v8_is_reference(meta_map) || read_instance_type(v8, meta_map) != v8->layout.map_type)
		return -1;
	uint16_t type = read_instance_type(v8, map);
	/* A failed read gives 0 too, which is the type of a string. */
	bool is_lasting = type > 0 && type < V8_INSTANCE_TYPES && v8->layout.types[type] != V8_OTHER_OBJECT;
	if (is_lasting && v8->instance_types.count < MAX_CACHED_MAPS)
		map_put(&v8->instance_types, map, 0, type + 1U);
	return type;
}

static enum v8_type type_of(const struct v8 *v8, int instance_type)
{
	if (instance_type < 0)
		return V8_NO_OBJECT;
	return instance_type < V8_INSTANCE_TYPES ? v8->layout.types[instance_type] : V8_OTHER_OBJECT;
}

enum v8_type v8_type_of_map(struct v8 *v8, uint64_t map)
{
	return type_of(v8, instance_type_of(v8, map));
}

enum v8_type v8_read_object(struct v8 *v8, uint64_t value, struct v8_object *ret)
{
	*ret = (struct v8_object){ v8_address(value) };
	if (!v8_is_reference(value) || !v8_spend(v8, 1))
		return V8_NO_OBJECT;
	if (process_read_some(v8->process, ret->address, ret->bytes, sizeof(ret->bytes)) == 0)
		return V8_NO_OBJECT;
	int instance_type = instance_type_of(v8, v8_field(ret, 0));
	ret->instance_type = (uint16_t)instance_type;
	return type_of(v8, instance_type);
}

uint64_t v8_read_item(const struct v8 *v8, const struct v8_object *array, int64_t index)
{
	if (index < 0 || index >= v8_smi(v8_field(array, ARRAY_LENGTH)))
		return 0;
	size_t offset = V8_ARRAY_HEADER_BYTES + (size_t)index * sizeof(uint64_t);
	return offset < sizeof(array->bytes) ? v8_field(array, offset) : v8_read_word(v8, array->address + offset);
}

bool v8_read_items(struct v8 *v8, uint64_t value, u64_vec *ret)
{
	struct v8_object array;
	enum v8_type type = v8_read_object(v8, value, &array);
	bool is_list = type == V8_WEAK_ARRAY_LIST;
	size_t count = (uint32_t)v8_smi(v8_field(&array, is_list ? LIST_LENGTH : ARRAY_LENGTH));
	ret->count = 0;
	if ((!is_list && type != V8_FIXED_ARRAY) || count > MAX_ARRAY_BYTES / sizeof(uint64_t))
		return false;
	vec_reserve(ret, count);
	uint64_t items = array.address + (is_list ? LIST_ITEMS : V8_ARRAY_HEADER_BYTES);
	if (count > 0 && !read_block(v8, items, ret->items, count * sizeof(uint64_t)))
		return false;
	ret->count = count;
	return true;
}

bool v8_read_bytes(struct v8 *v8, uint64_t value, byte_vec *ret)
{
	struct v8_object array;
	enum v8_type type = v8_read_object(v8, value, &array);
	size_t size = (uint32_t)v8_smi(v8_field(&array, ARRAY_LENGTH));
	ret->count = 0;
	if ((type != V8_BYTE_ARRAY && type != V8_BYTECODE_ARRAY) || size > MAX_ARRAY_BYTES)
		return false;
	vec_reserve(ret, size);
	size_t header_bytes = type == V8_BYTE_ARRAY ? V8_ARRAY_HEADER_BYTES : v8->layout.bytecode_array.bytes;
	if (size > 0 && !read_block(v8, array.address + header_bytes, ret->items, size))
		return false;
	ret->count = size;
	return true;
}

/* The units from `start` to `end` of a string. */
struct piece {
	uint64_t string;
	size_t start, end;
};

typedef VEC(struct piece) piece_vec;

static bool visit_flat(struct v8 *v8, const struct v8_object *string, struct piece piece, v8_string_visitor *visit,
		       void *context)
{
	unsigned unit_bytes = string->instance_type & STRING_IS_LATIN_1 ? 1 : 2;
	bool is_external = (string->instance_type & STRING_SHAPE_MASK) == STRING_EXTERNAL;
	if (is_external && string->instance_type & STRING_IS_UNCACHED)
		return false;
	uint64_t units = is_external ? v8_field(string, STRING_SECOND) : string->address + STRING_FIRST;
	size_t end = piece.end * unit_bytes;
	_cleanup_free_ uint8_t *chunk = xreallocarray(NULL, MIN(end, STRING_CHUNK_BYTES), 1);
	for (size_t offset = piece.start * unit_bytes; offset < end; offset += STRING_CHUNK_BYTES) {
		size_t size = MIN(end - offset, STRING_CHUNK_BYTES);
		if (!read_block(v8, units + offset, chunk, size))
			return false;
		visit(context, cursor_of(chunk, size), unit_bytes);
	}
	return true;
}

/* Replaces a piece of a string that is made of others by their pieces. `pending` is a stack, so the last goes first. */
static bool split(struct v8 *v8, const struct v8_object *string, struct piece piece, piece_vec *pending)
{
	uint64_t first = v8_field(string, STRING_FIRST), second = v8_field(string, STRING_SECOND);
	unsigned shape = string->instance_type & STRING_SHAPE_MASK;
	if (shape == STRING_THIN || shape == STRING_SLICED) {
		size_t shift = shape == STRING_SLICED ? (uint32_t)v8_smi(second) : 0;
		vec_add(pending, { first, piece.start + shift, piece.end + shift });
		return true;
	}
	struct v8_object part;
	if (shape != STRING_CONS || v8_read_object(v8, first, &part) != V8_STRING)
		return false;
	size_t middle = v8_string_length(&part);
	if (piece.end > middle)
		vec_add(pending, { second, MAX(piece.start, middle) - middle, piece.end - middle });
	if (piece.start < middle)
		vec_add(pending, { first, piece.start, MIN(piece.end, middle) });
	return true;
}

bool v8_visit_string(struct v8 *v8, uint64_t value, size_t max_units, v8_string_visitor *visit, void *context)
{
	struct v8_object string;
	if (v8_read_object(v8, value, &string) != V8_STRING)
		return false;
	_cleanup_vec_ piece_vec pending = { 0 };
	struct piece piece = { value, 0, MIN(v8_string_length(&string), max_units) };
	/* A string has fewer parts than units, and each adds at most a few steps, so one with more has a cycle. */
	for (size_t steps = 4 * piece.end + 64; piece.end > piece.start; steps--) {
		unsigned shape = string.instance_type & STRING_SHAPE_MASK;
		bool is_flat = shape == STRING_SEQUENTIAL || shape == STRING_EXTERNAL;
		if (steps == 0 || piece.end > v8_string_length(&string))
			return false;
		if (is_flat ? !visit_flat(v8, &string, piece, visit, context) : !split(v8, &string, piece, &pending))
			return false;
		if (pending.count == 0)
			break;
		piece = pending.items[--pending.count];
		if (v8_read_object(v8, piece.string, &string) != V8_STRING)
			return false;
	}
	return true;
}

static void collect_units(void *context, struct cursor units, unsigned unit_bytes)
{
	u32_vec *all = context;
	for (uint16_t unit = 0; cursor_copy(&units, &unit, unit_bytes) == 0;)
		vec_add(all, unit);
}

static void add_utf8(byte_vec *text, uint32_t point)
{
	static const uint8_t leads[] = { 0x00, 0xc0, 0xe0, 0xf0 };
	unsigned more = (unsigned)(point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
	vec_add(text, (uint8_t)(leads[more] | point >> 6 * more));
	while (more-- > 0)
		vec_add(text, (uint8_t)(0x80 | (point >> 6 * more & 0x3f)));
}

char *v8_read_string(struct v8 *v8, uint64_t value, size_t max_units)
{
	_cleanup_vec_ u32_vec units = { 0 };
	if (!v8_visit_string(v8, value, max_units, collect_units, &units))
		return NULL;
	byte_vec text = { 0 };
	for (size_t i = 0; i < units.count; i++) {
		uint32_t point = units.items[i];
		bool is_pair =
			(point & 0xfc00) == 0xd800 && i + 1 < units.count && (units.items[i + 1] & 0xfc00) == 0xdc00;
		if (is_pair)
			point = 0x10000 + ((point & 0x3ff) << 10 | (units.items[++i] & 0x3ff));
		else if (point == 0 || (point & 0xf800) == 0xd800)
			point = 0xfffd;
		add_utf8(&text, point);
	}
	vec_add(&text, 0);
	return (char *)text.items;
}
