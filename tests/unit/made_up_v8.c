#include "tests/unit/made_up_v8.h"

#include <sys/mman.h>

#include "common/script_names.h"

#define SMI(value) ((uint64_t)(uint32_t)(value) << 32)
#define WEAK(value) ((value) | 2)
#define LATIN_1_STRING 8
#define TYPE(type) (V8_STRING_TYPES + (type))
#define TYPE_OF_MAPS 255
#define BASELINE_KIND 10
#define GC_STATE 0x198
#define MARK_COMPACTS 0x1b0

#define add_object(v8, type, ...) \
	add_fields(v8, TYPE(type), (const uint64_t[]){ __VA_ARGS__ }, sizeof((const uint64_t[]){ __VA_ARGS__ }))

void made_up_v8_write(const struct made_up_v8 *v8, uint64_t address, const void *bytes, size_t size)
{
	ssize_t written = pwrite(v8->process->memory_fd, bytes, size, (off_t)address);
	assert(written == (ssize_t)size);
}

static void write_word(const struct made_up_v8 *v8, uint64_t address, uint64_t word)
{
	made_up_v8_write(v8, address, &word, sizeof(word));
}

static uint64_t allocate(struct made_up_v8 *v8, size_t size)
{
	uint64_t address = v8->free;
	v8->free += ALIGN_UP(size, 8);
	return address;
}

static uint64_t map_of(struct made_up_v8 *v8, uint16_t type)
{
	if (!v8->maps[type]) {
		v8->maps[type] = allocate(v8, 16) + 1;
		write_word(v8, v8->maps[type] - 1, v8->maps[TYPE_OF_MAPS]);
		write_word(v8, v8->maps[type] + 7, (uint64_t)type << 32);
	}
	return v8->maps[type];
}

static uint64_t add_fields(struct made_up_v8 *v8, uint16_t type, const void *fields, size_t size)
{
	uint64_t map = map_of(v8, type), address = allocate(v8, 8 + size);
	write_word(v8, address, map);
	made_up_v8_write(v8, address + 8, fields, size);
	return address + 1;
}

static uint64_t add_with_tail(struct made_up_v8 *v8, uint16_t type, uint32_t length, const void *tail, size_t size)
{
	uint64_t value = add_fields(v8, type, &(uint64_t){ SMI(length) }, 8);
	made_up_v8_write(v8, allocate(v8, size), tail, size);
	return value;
}

uint64_t made_up_v8_string(struct made_up_v8 *v8, uint16_t type, uint32_t length, const void *rest, size_t size)
{
	return add_with_tail(v8, type, length, rest, size);
}

static uint64_t add_text(struct made_up_v8 *v8, const char *text)
{
	return add_with_tail(v8, LATIN_1_STRING, (uint32_t)strlen(text), text, strlen(text));
}

static uint64_t add_bytes(struct made_up_v8 *v8, const void *bytes, size_t size)
{
	return add_with_tail(v8, TYPE(V8_BYTE_ARRAY), (uint32_t)size, bytes, size);
}

static uint64_t pack(struct v8_position position)
{
	return (uint64_t)(position.script_offset + 1) << 1 | (uint64_t)(position.inlining + 1) << 31;
}

static void add_signed(byte_vec *table, int64_t value)
{
	uint64_t rest = value < 0 ? ~((uint64_t)value << 1) : (uint64_t)value << 1;
	for (; rest >= 0x80; rest >>= 7)
		vec_add(table, (uint8_t)(rest | 0x80));
	vec_add(table, (uint8_t)rest);
}

/* The first entry is a statement, and the second an expression. */
static uint64_t add_positions(struct made_up_v8 *v8, struct v8_position_entry first, struct v8_position_entry second)
{
	_cleanup_vec_ byte_vec table = { 0 };
	add_signed(&table, first.offset + 1);
	add_signed(&table, (int64_t)pack(first.position));
	add_signed(&table, -(second.offset - first.offset) - 1);
	add_signed(&table, (int64_t)(pack(second.position) - pack(first.position)));
	return add_bytes(v8, table.items, table.count);
}

/* Returns the Code. *start is where its instructions go, or 0 for anywhere. */
static uint64_t add_code(struct made_up_v8 *v8, unsigned kind, uint64_t data, uint64_t positions, uint64_t *start)
{
	uint64_t map = map_of(v8, TYPE(V8_INSTRUCTION_STREAM));
	if (!*start) {
		*start = ALIGN_UP(v8->free + 32, 64);
		v8->free = *start + MADE_UP_CODE_BYTES;
	}
	uint64_t code =
		add_object(v8, V8_CODE, data, positions, 0, *start - 32 + 1, *start, SMI(MADE_UP_CODE_BYTES) | kind);
	uint8_t nops[MADE_UP_CODE_BYTES];
	memset(nops, 0x90, sizeof(nops));
	write_word(v8, *start - 32, map);
	write_word(v8, *start - 24, code);
	made_up_v8_write(v8, *start, nops, sizeof(nops));
	return code;
}

uint64_t made_up_v8_optimize(struct made_up_v8 *v8, uint64_t shared_info, int32_t id, uint64_t address)
{
	bool is_outer = shared_info == v8->outer;
	const uint64_t call[] = { pack((struct v8_position){ 46, -1 }), 0 };
	uint64_t inlining = add_bytes(v8, call, sizeof(call));
	uint64_t literals = add_object(v8, V8_FIXED_ARRAY, SMI(1), WEAK(v8->inner));
	uint64_t data = add_object(v8, V8_FIXED_ARRAY, SMI(8), 0, 0, literals, 0, 0, SMI(id), shared_info, inlining);
	uint64_t positions = add_positions(v8, (struct v8_position_entry){ 0, { is_outer ? 39 : 15, -1 } },
					   (struct v8_position_entry){ 16, { 22, is_outer ? 0 : -1 } });
	add_code(v8, BASELINE_KIND + 2, data, positions, &address);
	return address;
}

static uint64_t add_function(struct made_up_v8 *v8, const char *name, int32_t start, uint64_t data, uint64_t script)
{
	uint64_t text = add_text(v8, name);
	/* It has a name, and one local variable. */
	uint64_t scope = add_object(v8, V8_SCOPE_INFO, SMI(1 << 12), 0, SMI(1), text, 0, text, 0, SMI(start));
	return add_object(v8, V8_SHARED_INFO, data, scope, 0, script);
}

/* The bytecode is one of two bytes, the same with a Wide prefix, and one of one byte. */
static void add_script(struct made_up_v8 *v8)
{
	v8->source = add_text(v8, MADE_UP_SOURCE);
	uint64_t name = add_text(v8, "made-up.js");
	uint64_t functions = add_object(v8, V8_FIXED_ARRAY, SMI(3), 3, 0, 0);
	uint64_t script = add_object(v8, V8_SCRIPT, v8->source, name, 0, 0, 0, 0, 0, SMI(7), 0, 0, functions, 0, 0, 0);
	uint64_t positions = add_positions(v8, (struct v8_position_entry){ -1, { 15, -1 } },
					   (struct v8_position_entry){ 6, { 22, -1 } });
	v8->bytecode_array = add_object(v8, V8_BYTECODE_ARRAY, SMI(7), 0, positions, 0, 0, 0, 0, 0x04000005000005);
	uint64_t code =
		add_code(v8, BASELINE_KIND, v8->bytecode_array, add_bytes(v8, "\x10\x08\x08\x20", 4), &v8->sparkplug);
	v8->inner = add_function(v8, "inner", 15, code, script);
	v8->outer = add_function(v8, "outer", 39, 0, script);
	write_word(v8, functions - 1 + 24, WEAK(v8->inner));
	write_word(v8, functions - 1 + 32, WEAK(v8->outer));
	write_word(v8, MADE_UP_ISOLATE + 0x100, add_object(v8, V8_PROPERTY_CELL, 0));
	write_word(v8, MADE_UP_ISOLATE + 0x108, add_object(v8, V8_WEAK_ARRAY_LIST, SMI(2), SMI(2), 3, WEAK(script)));
}

static struct v8_layout make_layout(void)
{
	struct v8_layout layout = { 12,
				    4,
				    .map_type = TYPE_OF_MAPS,
				    .code = { 32, 8, 16, 48, 52, 32, 40, BASELINE_KIND },
				    .deoptimization = { 2, 6, 7 },
				    .shared_info = { 16, 32 },
				    .bytecode_array = { 24, 64 },
				    .scope_info = { 32 },
				    .page = { 0, 24 },
				    .heap = { GC_STATE, MARK_COMPACTS },
				    .script_source_url = 112,
				    .bytecode_sizes = { 1, 1, 1, 1, 1, 2, 1, 1, 1, 1, 1, 3, 1, 1, 1, 1, 1, 5 },
				    .bytecode_count = 6 };
	memset(layout.types, V8_OTHER_OBJECT, sizeof(layout.types));
	memset(layout.types, V8_STRING, V8_STRING_TYPES);
	for (unsigned type = V8_BYTE_ARRAY; type <= V8_UNCOMPILED_DATA; type++)
		layout.types[TYPE(type)] = (uint8_t)type;
	return layout;
}

struct made_up_v8 *made_up_v8_new(void)
{
	static const struct runtime *const no_runtimes[] = { NULL };
	struct made_up_v8 *v8 = xcalloc(1, sizeof(*v8));
	resolver_context_init(&v8->context, no_runtimes,
			      &(struct trial_limits){ .name_bytes = KIB, .resolver_bytes = 256 * MIB }, true);
	v8->process = process_new(&v8->context, 1);
	v8->process->memory_fd = memfd_create("v8", MFD_CLOEXEC);
	v8->image.fd = -1;
	v8_locator_init(&v8->locator, &(struct v8){ v8->process, &v8->image, make_layout() });
	v8->free = MADE_UP_OBJECTS;
	write_word(v8, MADE_UP_BASE + V8_PAGE_BYTES - 8, 0);
	write_word(v8, MADE_UP_BASE + 24, MADE_UP_HEAP);
	write_word(v8, MADE_UP_HEAP + 32, MADE_UP_ISOLATE);
	map_of(v8, TYPE_OF_MAPS);
	add_script(v8);
	v8->turbofan = made_up_v8_optimize(v8, v8->outer, 1, 0);
	return v8;
}

void made_up_v8_free(struct made_up_v8 *v8)
{
	v8_locator_clear(&v8->locator);
	process_free(v8->process);
	resolver_context_clear(&v8->context);
	free(v8);
}

void made_up_v8_collect(const struct made_up_v8 *v8, bool is_over)
{
	write_word(v8, MADE_UP_HEAP + MARK_COMPACTS, v8_read_word(&v8->locator.v8, MADE_UP_HEAP + MARK_COMPACTS) + 1);
	write_word(v8, MADE_UP_HEAP + GC_STATE, is_over ? 0 : 2);
}

const char *made_up_v8_describe(const struct made_up_v8 *v8, uint32_t location)
{
	static char text[256];
	const struct catalog *catalog = &v8->context.catalog;
	if (location == NO_LOCATION)
		return "";
	const struct location *row = &catalog->locations.items[location];
	const struct code *code = catalog->codes.items[row->code];
	copy_text(text, sizeof(text), catalog_text(catalog, code->origin));
	const char *separator = " ";
	for (uint32_t id = code_frame_at(code, row->offset); id; id = catalog->frames.items[id].parent) {
		const struct inline_frame *frame = &catalog->frames.items[id];
		size_t used = strlen(text);
		snprintf(text + used, sizeof(text) - used, "%s%s:%u:%u", separator,
			 catalog_text(catalog, catalog->methods.items[frame->method].first), frame->line,
			 script_column_decode(frame->bytecode));
		separator = " < ";
	}
	return text;
}
