#include "daemon/resolver/runtimes/python/code_object.h"

#include "daemon/capture_walk.h"

#define MAX_STRING_CHARACTERS (4 * KIB)
/* That of some 20,000 lines. Longer code has a name, but no lines. */
#define MAX_LINE_TABLE_BYTES (512 * KIB)
#define MAX_CODE_UNITS (1U << 30)
#define STRING_IS_COMPACT 8
#define REPLACEMENT_CHARACTER 0xfffd

struct copy {
	uint64_t address;
	byte_vec bytes;
};

/* All that has been read of one code object: itself, and the head and the data of each of its parts. */
struct copies {
	const struct process *process;
	const struct python_layout *layout;
	struct copy items[1 + 2 * CAPTURE_STAMP_PARTS];
	size_t count;
};

struct string {
	struct cursor data;
	unsigned width; /* of a character, in bytes */
};

static void copies_clear(struct copies *copies)
{
	for (size_t i = 0; i < copies->count; i++)
		vec_free(&copies->items[i].bytes);
}

static int copy_memory(struct copies *copies, uint64_t address, size_t size, struct cursor *ret)
{
	assert(copies->count < ARRAY_SIZE(copies->items));
	struct copy *copy = &copies->items[copies->count++];
	vec_reserve(&copy->bytes, size + 1);
	if (process_read(copies->process, address, copy->bytes.items, size) < 0)
		return -EFAULT;
	copy->address = address;
	copy->bytes.count = size;
	*ret = cursor_of(copy->bytes.items, size);
	return 0;
}

/* Serves capture_stamp() from the copies. They lack only the end of a table that was too long to be used. */
CAPTURE_INLINE long capture_read(void *memory, void *buffer, __u32 size, __u64 address)
{
	const struct copies *copies = memory;
	for (size_t i = 0; i < copies->count; i++) {
		const struct copy *copy = &copies->items[i];
		struct cursor bytes = cursor_of(copy->bytes.items, copy->bytes.count);
		if (cursor_skip(&bytes, address - copy->address) == 0 && cursor_copy(&bytes, buffer, size) == 0)
			return 0;
	}
	return process_read(copies->process, address, buffer, size);
}

static uint64_t word_at(struct cursor object, size_t offset)
{
	uint64_t word;
	return cursor_peek(object, offset, &word) == 0 ? word : 0;
}

static uint32_t int_at(struct cursor object, size_t offset)
{
	uint32_t value;
	return cursor_peek(object, offset, &value) == 0 ? value : 0;
}

static uint64_t read_word(const struct process *process, uint64_t address)
{
	uint64_t word;
	return process_read(process, address, &word, sizeof(word)) == 0 ? word : 0;
}

/* Copies the head of a string or a bytes object, which starts with its length. */
static int copy_head(struct copies *copies, uint64_t address, struct cursor *ret)
{
	return copy_memory(copies, address + python_layout_field(copies->layout, PYTHON_OB_SIZE),
			   PYTHON_STRING_STATE + sizeof(uint64_t), ret);
}

static int copy_string(struct copies *copies, uint64_t address, struct string *ret)
{
	const struct python_layout *layout = copies->layout;
	struct cursor head;
	if (copy_head(copies, address, &head) < 0)
		return -EFAULT;
	uint64_t length = word_at(head, PYTHON_OB_SIZE);
	uint32_t state = int_at(head, PYTHON_STRING_STATE) >> layout->string.state_shift;
	ret->width = state & CAPTURE_STRING_WIDTH;
	if (length > MAX_STRING_CHARACTERS || (ret->width != 1 && ret->width != 2 && ret->width != 4))
		return -EBADMSG;
	uint64_t data = address + layout->string.other_data;
	if (!(state & STRING_IS_COMPACT)) /* an instance of a subclass of str */
		data = read_word(copies->process, data);
	else if (state & CAPTURE_STRING_IS_ASCII)
		data = address + layout->string.ascii_data;
	return copy_memory(copies, data, length * ret->width, &ret->data);
}

/* Leaves *ret alone if the table is too long. */
static int copy_line_table(struct copies *copies, uint64_t address, struct cursor *ret)
{
	struct cursor head;
	if (copy_head(copies, address, &head) < 0)
		return -EFAULT;
	uint64_t size = word_at(head, PYTHON_OB_SIZE);
	if (size > MAX_LINE_TABLE_BYTES)
		return 0;
	return copy_memory(copies, address + python_layout_field(copies->layout, PYTHON_BYTES_DATA), size, ret);
}

static void add_character(byte_vec *text, uint32_t character)
{
	/* A byte of a path that is not UTF-8 is kept as a lone surrogate, by the error handler "surrogateescape". */
	if ((character > 0 && character < 0x80) || (character >= 0xdc80 && character <= 0xdcff)) {
		vec_add(text, (uint8_t)character);
		return;
	}
	if (character == 0 || (character >= 0xd800 && character <= 0xdfff) || character > 0x10ffff)
		character = REPLACEMENT_CHARACTER;
	static const uint8_t leads[] = { 0, 0xc0, 0xe0, 0xf0 };
	unsigned trailing = 1 + (character >= 0x800) + (character >= 0x10000);
	vec_add(text, (uint8_t)(leads[trailing] | character >> 6 * trailing));
	while (trailing-- > 0)
		vec_add(text, (uint8_t)(0x80 | (character >> 6 * trailing & 0x3f)));
}

static char *to_utf8(struct string string)
{
	byte_vec text = { 0 };
	for (uint32_t character = 0; cursor_copy(&string.data, &character, string.width) == 0;)
		add_character(&text, character);
	vec_add(&text, '\0');
	return (char *)text.items;
}

/* A program that embeds libpython may use its own copy of PyCode_Type, which has the same tp_name. */
static bool is_code_type(const struct python_interpreter *interpreter, const struct process *process, uint64_t type)
{
	if (type == interpreter->code_type_address)
		return true;
	uint16_t field = python_layout_field(interpreter->layout, PYTHON_TP_NAME);
	uint64_t name = read_word(process, type + field);
	return name != 0 && name == read_word(process, interpreter->code_type_address + field);
}

static void add_names(struct catalog *catalog, struct string name, struct string file, struct python_code_object *code)
{
	_cleanup_free_ char *name_text = to_utf8(name), *file_text = to_utf8(file);
	_cleanup_free_ char *signature = xasprintf(" %s:%" PRIu32, file_text, code->first_line);
	code->method = catalog_method(catalog, name_text, signature);
	code->file = catalog_string(catalog, file_text);
}

int python_code_object_read(const struct python_interpreter *interpreter, struct process *process, uint64_t address,
			    uint32_t stamp, struct python_code_object *ret)
{
	const struct python_layout *layout = interpreter->layout;
	bool has_bytecode = python_layout_has_inline_frames(layout);
	_cleanup_(copies_clear) struct copies copies = { process, layout };
	struct cursor object, table = { 0 };
	if (copy_memory(&copies, address, has_bytecode ? layout->code.bytecode : interpreter->plan.code_bytes,
			&object) < 0)
		return -EFAULT;
	if (!is_code_type(interpreter, process, word_at(object, python_layout_field(layout, PYTHON_OB_TYPE))))
		return -EBADMSG;
	struct string name, file;
	if (copy_string(&copies, word_at(object, layout->code.name), &name) < 0 ||
	    copy_string(&copies, word_at(object, layout->code.file), &file) < 0 ||
	    copy_line_table(&copies, word_at(object, layout->code.line_table), &table) < 0)
		return -EBADMSG;
	/* A sample has no stamp if a page was not resident. Reading it has changed that for the next. */
	struct capture_buffer buffer = { 0 };
	if (!python_code_object_is_static(interpreter, address) &&
	    (stamp == 0 || capture_stamp(&copies, &buffer, &interpreter->plan, address) != stamp))
		return -ESTALE;

	*ret = (struct python_code_object){ .first_line = int_at(object, layout->code.first_line) };
	add_names(&process->context->catalog, name, file, ret);
	if (table.at)
		python_line_table_parse(table, layout->minor, ret->first_line, &ret->lines);
	if (has_bytecode) {
		uint64_t units = word_at(object, python_layout_field(layout, PYTHON_OB_SIZE));
		ret->bytecode_bytes = (uint32_t)MIN(units, MAX_CODE_UNITS) * PYTHON_CODE_UNIT_BYTES;
		ret->first_traceable = int_at(object, layout->code.first_traceable) * PYTHON_CODE_UNIT_BYTES;
	}
	return 0;
}
