#include "tests/unit/sketch.h"

#include "tests/unit/test.h"

#include "common/script_names.h"
#include "tests/unit/replay.h"

#define append(message, field, value) \
	((message)->field = xreallocarray((message)->field, (message)->n_##field + 1, sizeof(__typeof__(value))), \
	 (message)->field[(message)->n_##field] = (value), (uint32_t)(message)->n_##field++)

static uint32_t string_id(Hotasm__Profile *message, const char *text)
{
	ProtobufCBinaryData *strings = &message->strings;
	uint32_t id = 0;
	for (size_t at = 0; at < strings->len; at += strlen((char *)strings->data + at) + 1, id++)
		if (streq((char *)strings->data + at, text))
			return id;
	strings->data = xreallocarray(strings->data, strings->len + strlen(text) + 1, 1);
	memcpy(strings->data + strings->len, text, strlen(text) + 1);
	strings->len += strlen(text) + 1;
	return id;
}

static uint32_t method_id(Hotasm__Profile *message, char *text)
{
	uint32_t string = string_id(message, strsep(&text, "|")), signature = string_id(message, text ? text : "");
	for (uint32_t id = 0; id < message->n_method_names; id++)
		if (message->method_names[id] == string && message->method_signatures[id] == signature)
			return id;
	(void)append(message, method_signatures, signature);
	return append(message, method_names, string);
}

/* Starts from a real profile of one sample, whose count is then dropped. */
struct sketch sketch_new(void)
{
	_cleanup_vec_ byte_vec bytes = { 0 };
	struct resolver *resolver = replay_begin("main");
	replay_sample(resolver, 0, 0x10, 1);
	replay_end(resolver, NS_PER_S, &bytes);
	Hotasm__Profile *message = hotasm__profile__unpack(NULL, bytes.count, bytes.items);
	message->count_samples[0] = message->count_weights[0] = 0;
	message->has_stacks = true;
	return (struct sketch){ message };
}

void sketch_clear(struct sketch *sketch)
{
	hotasm__profile__free_unpacked(sketch->message, NULL);
}

static uint32_t add_node(struct sketch *sketch, const char *module, uint32_t method, uint32_t frame, uint32_t parent)
{
	Hotasm__Profile *message = sketch->message;
	Hotasm__Code *code = xcopy(&(Hotasm__Code)HOTASM__CODE__INIT, sizeof(*code));
	code->method = method;
	code->source = string_id(message, module);
	code->has_approximate_lines = sketch->is_approximate;
	uint32_t code_id = append(message, codes, code);
	(void)append(message, location_offsets, 0U);
	(void)append(message, location_frames, frame);
	uint32_t location = append(message, location_codes, code_id);
	(void)append(message, stack_parents, parent);
	return append(message, stack_locations, location);
}

static void add_instruction(Hotasm__Code *code, uint32_t frame)
{
	code->size = 1;
	code->data = (ProtobufCBinaryData){ 1, xcopy("\x90", 1) };
	(void)append(code, line_offsets, 0U);
	(void)append(code, line_frames, frame);
}

void sketch_sample(struct sketch *sketch, uint64_t count, const char *stack)
{
	Hotasm__Profile *message = sketch->message;
	_cleanup_free_ char *words = xstrdup(stack);
	uint32_t node = 0, frame = 0, outer_method = 0;
	const char *module = "module";
	for (char *rest = words; rest;) {
		bool is_quoted = rest[0] == '\'';
		rest += is_quoted;
		char *name = strsep(&rest, is_quoted ? "'" : " ");
		rest += is_quoted;
		if (strchr(name, '!')) {
			for (char *at = name; *at != '!'; at++)
				*at = (char)(*at == '_' ? ' ' : *at);
			module = strsep(&name, "!");
		}
		uint32_t method = method_id(message, name);
		const char *file = strsep(&rest, " ");
		_cleanup_free_ char *path =
			file[0] == '$' ? xasprintf("%s%s", test_directory(), file + 1) : xstrdup(file);
		char *column;
		uint32_t file_id = string_id(message, path), line = (uint32_t)strtoul(strsep(&rest, " "), &column, 10);
		int32_t bytecode = ends_with(file, ".java") ? 0 : -1;
		if (column[0] == ':')
			bytecode = script_column_encode((uint32_t)strtoul(column + 1, NULL, 10));
		outer_method = frame ? outer_method : method;
		(void)append(message, frame_methods, method);
		(void)append(message, frame_files, file_id);
		(void)append(message, frame_lines, line);
		(void)append(message, frame_bytecodes, bytecode);
		frame = append(message, frame_parents, frame);
		if (rest && streq(strsep(&rest, " "), "+"))
			continue;
		node = add_node(sketch, module, outer_method, streq(file, "-") ? 0 : frame, node);
		if (!rest && !streq(file, "-"))
			add_instruction(message->codes[message->n_codes - 1], frame);
		module = "module";
		frame = 0;
	}
	uint32_t thread = message->count_threads[0];
	(void)append(message, count_buckets, 0U);
	(void)append(message, count_threads, thread);
	(void)append(message, count_events, 0U);
	(void)append(message, count_stacks, node);
	(void)append(message, count_samples, count);
	(void)append(message, count_weights, count);
}

char *sketch_render(const struct sketch *sketch, const struct view *view)
{
	_cleanup_vec_ byte_vec bytes = { 0 };
	vec_reserve(&bytes, hotasm__profile__get_packed_size(sketch->message));
	bytes.count = hotasm__profile__pack(sketch->message, bytes.items);
	char *text = replay_render(&bytes, view);
	assert_non_null(text);
	return text;
}
