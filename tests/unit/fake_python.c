#include "tests/unit/fake_python.h"

#include <sys/mman.h>

#include "daemon/resolver/process/capture.h"

#define INSTRUCTIONS 8
#define FIRST_LINE 10
#define MEMBERS 0xa00
#define MEMBER_NAMES 0xb00

void fake_python_write(const struct fake_python *fake, uint64_t address, const void *bytes, size_t size)
{
	ssize_t written = pwrite(fake->process->memory_fd, bytes, size, (off_t)address);
	assert(written == (ssize_t)size);
}

static void put_word(const struct fake_python *fake, uint64_t address, uint64_t word)
{
	fake_python_write(fake, address, &word, sizeof(word));
}

static void put_int(const struct fake_python *fake, uint64_t address, uint32_t value)
{
	fake_python_write(fake, address, &value, sizeof(value));
}

static void put_code_type(const struct fake_python *fake)
{
	const struct python_layout *layout = fake->interpreter.layout;
	const char *names[] = { "co_filename", layout->minor > 10 ? "co_qualname" : "co_name", "co_firstlineno",
				layout->minor > 9 ? "co_linetable" : "co_lnotab" };
	const uint16_t offsets[] = { layout->code.file, layout->code.name, layout->code.first_line,
				     layout->code.line_table };
	put_word(fake, FAKE_PYTHON_CODE_TYPE + python_layout_field(layout, PYTHON_TP_MEMBERS), MEMBERS);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		const uint64_t member[5] = { MEMBER_NAMES + 32 * i, 0, offsets[i] };
		fake_python_write(fake, MEMBERS + i * sizeof(member), member, sizeof(member));
		fake_python_write(fake, member[0], names[i], strlen(names[i]));
	}
}

struct fake_python *fake_python_new(unsigned minor, bool is_free_threaded)
{
	static const struct runtime *const no_runtimes[] = { NULL };
	const struct trial_limits limits = { .name_bytes = DEFAULT_NAME_BYTES, .resolver_bytes = GIB };
	struct fake_python *fake = xcalloc(1, sizeof(*fake));
	resolver_context_init(&fake->context, no_runtimes, &limits, true);
	fake->process = process_new(&fake->context, 1);
	fake->process->memory_fd = memfd_create("python", MFD_CLOEXEC);
	put_word(fake, FAKE_PYTHON_BYTES - sizeof(uint64_t), 0);
	fake->interpreter = (struct python_interpreter){ python_layout_find(minor, is_free_threaded),
							 .version = 3U << 24 | minor << 16,
							 .path = catalog_string(&fake->context.catalog, "/python"),
							 .code_type_address = FAKE_PYTHON_CODE_TYPE };
	python_layout_make_plan(fake->interpreter.layout, 0, &fake->interpreter.plan);
	put_code_type(fake);
	return fake;
}

void fake_python_free(struct fake_python *fake)
{
	python_locator_clear(&fake->locator);
	process_free(fake->process);
	resolver_context_clear(&fake->context);
	free(fake);
}

static uint64_t put_string(const struct fake_python *fake, uint64_t address, const char *text)
{
	const struct python_layout *layout = fake->interpreter.layout;
	bool is_ascii = true;
	for (const char *at = text; *at; at++)
		is_ascii &= (uint8_t)*at < 0x80;
	put_word(fake, address + python_layout_field(layout, PYTHON_OB_SIZE), strlen(text));
	put_int(fake, address + python_layout_field(layout, PYTHON_STRING_STATE),
		(is_ascii ? 0x19U : 0x09U) << layout->string.state_shift);
	fake_python_write(fake, address + (is_ascii ? layout->string.ascii_data : layout->string.other_data), text,
			  strlen(text));
	return address;
}

static uint64_t put_line_table(const struct fake_python *fake, uint64_t address)
{
	const struct python_layout *layout = fake->interpreter.layout;
	_cleanup_vec_ byte_vec table = { 0 };
	for (unsigned i = 0; i < INSTRUCTIONS; i++) {
		uint8_t lines = layout->minor == 9 || i > 0;
		vec_add(&table, layout->minor > 10 ? 0x80 | 13 << 3 : 2);
		vec_add(&table, layout->minor > 10 ? lines << 1 : lines);
	}
	put_word(fake, address + python_layout_field(layout, PYTHON_OB_SIZE), table.count);
	fake_python_write(fake, address + python_layout_field(layout, PYTHON_BYTES_DATA), table.items, table.count);
	return address;
}

void fake_python_put_code(const struct fake_python *fake, uint64_t address, const char *name)
{
	const struct python_layout *layout = fake->interpreter.layout;
	put_word(fake, address + python_layout_field(layout, PYTHON_OB_TYPE), FAKE_PYTHON_CODE_TYPE);
	put_word(fake, address + layout->code.name, put_string(fake, address + 0x100, name));
	put_word(fake, address + layout->code.file, put_string(fake, address + 0x200, "f.py"));
	put_word(fake, address + layout->code.line_table, put_line_table(fake, address + 0x300));
	put_int(fake, address + layout->code.first_line, FIRST_LINE);
	if (python_layout_has_inline_frames(layout)) {
		put_word(fake, address + python_layout_field(layout, PYTHON_OB_SIZE), INSTRUCTIONS);
		put_int(fake, address + layout->code.first_traceable, 1);
	}
}

struct captured_frame fake_python_frame(const struct fake_python *fake, uint64_t code, int instruction)
{
	const struct python_layout *layout = fake->interpreter.layout;
	uint64_t field = (uint64_t)instruction * (layout->minor == 10 ? 1 : PYTHON_CODE_UNIT_BYTES);
	if (python_layout_has_inline_frames(layout))
		field += code + layout->code.bytecode;
	return (struct captured_frame){ code, field,
					.stamp = capture_read_stamp(fake->process, &fake->interpreter.plan, code) };
}

static uint32_t add_native_frame(struct fake_python *fake, const char *name)
{
	struct catalog *catalog = &fake->context.catalog;
	bool is_loop = streq(name, "eval");
	struct code *code = catalog_add_code(catalog, "native",
					     catalog_method(catalog, is_loop ? PYTHON_EVAL_LOOP : name, ""), 0, 0);
	if (is_loop || starts_with(name, "Py") || starts_with(name, "_TAIL"))
		code->path = fake->interpreter.path;
	return catalog_location(catalog, code, 0);
}

static char *describe(const struct catalog *catalog, const u32_vec *locations)
{
	char *text = xstrdup("");
	vec_foreach(id, locations) {
		const struct location *location = &catalog->locations.items[*id];
		const struct code *code = catalog->codes.items[location->code];
		const char *name = catalog_text(catalog, catalog->methods.items[code->method].first);
		_cleanup_free_ char *before = text;
		_cleanup_free_ char *line =
			location->frame ? xasprintf(":%u", catalog->frames.items[location->frame].line) : xstrdup("");
		text = xasprintf("%s%s%s%s", before, before[0] ? " " : "",
				 streq(name, PYTHON_EVAL_LOOP) ? "eval" : name, line);
	}
	return text;
}

char *fake_python_stack(struct fake_python *fake, const char *native, struct cursor frames, enum capture_state state)
{
	_cleanup_vec_ u32_vec locations = { 0 };
	_cleanup_vec_ u64_vec ends = { 0 };
	for (struct cursor names = cursor_of_text(native), field; cursor_field(&names, ' ', &field);) {
		_cleanup_free_ char *name = cursor_dup(field);
		vec_add(&locations, add_native_frame(fake, name));
		vec_add(&ends, FAKE_PYTHON_IN_FRAME(locations.count));
	}
	bool is_whole = !ends_with(native, TRUNCATED_NAME);
	ends.count -= !is_whole;
	assert(ends.count > 0);
	ends.items[ends.count - 1] = UNKNOWN_FRAME_END;
	struct unwind unwind = { fake->process,       .stack_start = FAKE_PYTHON_IN_FRAME(0),
				 .captured = frames,  .capture_state = state,
				 .frame_ends = &ends, .locations = &locations };
	if (python_interpreter_confirm(&fake->interpreter, fake->process))
		python_stacks_interleave(&fake->locator, &fake->interpreter, &unwind, is_whole);
	return describe(&fake->context.catalog, &locations);
}
