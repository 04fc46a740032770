#include "daemon/resolver/profile/catalog.h"

#include "common/bounds.h"

void catalog_init(struct catalog *catalog, size_t max_name_bytes)
{
	*catalog = (struct catalog){ .max_name_bytes = max_name_bytes };
	vec_at(&catalog->methods, 0);
	vec_at(&catalog->caveats, 0);
	vec_at(&catalog->frames, 0);
}

void catalog_clear(struct catalog *catalog)
{
	vec_foreach(entry, &catalog->codes) {
		struct code *code = *entry;
		vec_free(&code->data);
		vec_free(&code->line_offsets);
		vec_free(&code->line_frames);
		vec_free(&code->comments);
		vec_free(&code->operand_notes);
		vec_free(&code->allocations);
		vec_free(&code->traps);
		vec_free(&code->branch_targets);
		free(code);
	}
	string_table_clear(&catalog->strings);
	vec_free(&catalog->methods);
	vec_free(&catalog->caveats);
	vec_free(&catalog->codes);
	vec_free(&catalog->frames);
	vec_free(&catalog->locations);
	vec_free(&catalog->warnings);
	map_clear(&catalog->method_ids);
	map_clear(&catalog->caveat_ids);
	map_clear(&catalog->frame_ids);
	map_clear(&catalog->location_ids);
	map_clear(&catalog->placeholder_ids);
}

uint32_t catalog_string(struct catalog *catalog, const char *text)
{
	if (strnlen(text, catalog->max_name_bytes + 1) <= catalog->max_name_bytes)
		return string_table_add(&catalog->strings, text);
	_cleanup_free_ char *cut = xasprintf("%.*s...", (int)catalog->max_name_bytes, text);
	return string_table_add(&catalog->strings, cut);
}

/* Gives the index in `rows` of the row whose key in the map `ids` is (a, b). If there is none, the last argument is
 * appended as that row. */
#define intern(ids, rows, a, b, ...) \
	({ \
		uint64_t found_ = map_get(ids, a, b); \
		if (found_ == 0) { \
			vec_add(rows, __VA_ARGS__); \
			found_ = (rows)->count; \
			map_put(ids, a, b, found_); \
		} \
		(uint32_t)(found_ - 1); \
	})

uint32_t catalog_method(struct catalog *catalog, const char *name, const char *signature)
{
	struct string_pair method = { catalog_string(catalog, name), catalog_string(catalog, signature) };
	return intern(&catalog->method_ids, &catalog->methods, method.first, method.second, method);
}

uint32_t catalog_frame(struct catalog *catalog, struct inline_frame frame)
{
	frame.depth = catalog->frames.items[frame.parent].depth + 1;
	if (frame.depth > MAX_INLINE_DEPTH)
		return frame.parent;
	/* Pack the frame into the map's 128-bit key: 28 bits each for the method and the file, 32 for the parent, 24
	 * for the line and 16 for the bytecode index. A line that does not fit is garbage, and is dropped. */
	frame.line = frame.line < 1U << 24 ? frame.line : 0;
	uint64_t a = (uint64_t)frame.method << 36 | (uint64_t)frame.file << 8 | frame.line >> 16;
	uint64_t b = (uint64_t)frame.parent << 32 | (frame.line & 0xffff) << 16 | (uint16_t)frame.bytecode;
	return intern(&catalog->frame_ids, &catalog->frames, a, b, frame);
}

uint32_t catalog_copy_frame(struct catalog *catalog, struct inline_frame frame)
{
	size_t known = catalog->frames.count;
	uint32_t id = catalog_frame(catalog, frame);
	if (id >= known)
		return id;
	frame.depth = catalog->frames.items[id].depth;
	vec_add(&catalog->frames, frame);
	return (uint32_t)known;
}

uint32_t catalog_location(struct catalog *catalog, const struct code *code, uint64_t offset)
{
	return intern(&catalog->location_ids, &catalog->locations, code->id, offset, { code->id, (uint32_t)offset, 0 });
}

uint32_t catalog_caveat(struct catalog *catalog, const char *code, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	_cleanup_free_ char *message = xvasprintf(format, arguments);
	va_end(arguments);
	struct string_pair caveat = { string_table_add(&catalog->strings, code),
				      string_table_add(&catalog->strings, message) };
	return intern(&catalog->caveat_ids, &catalog->caveats, caveat.first, caveat.second, caveat);
}

struct code *catalog_add_code(struct catalog *catalog, const char *origin, uint32_t method, uint64_t address,
			      uint32_t size)
{
	struct code *code = xcalloc(1, sizeof(*code));
	code->id = (uint32_t)catalog->codes.count;
	code->origin = catalog_string(catalog, origin);
	code->isa = isa_host();
	code->method = method;
	code->address = address;
	code->size = size;
	vec_add(&catalog->codes, code);
	return code;
}

void code_add_line(struct code *code, uint32_t offset, uint32_t frame)
{
	size_t count = code->line_offsets.count;
	if (count > 0 && code->line_offsets.items[count - 1] == offset)
		code->line_offsets.count = code->line_frames.count = --count;
	if (offset >= code->size || frame == (count ? code->line_frames.items[count - 1] : 0))
		return;
	vec_add(&code->line_offsets, offset);
	vec_add(&code->line_frames, frame);
}

void code_insert_line(struct code *code, uint32_t offset, uint32_t length, uint32_t frame)
{
	u32_vec *starts = &code->line_offsets, *frames = &code->line_frames;
	if (frame == 0)
		return;
	size_t next = vec_partition_point(starts, *it <= offset);
	uint32_t gap_end = next < starts->count ? starts->items[next] : code->size;
	if (offset + length < gap_end) {
		vec_insert(starts, next, offset + length);
		vec_insert(frames, next, 0);
	}
	if (next > 0 && starts->items[next - 1] == offset) {
		frames->items[next - 1] = frame;
	} else {
		vec_insert(starts, next, offset);
		vec_insert(frames, next, frame);
	}
}

uint32_t code_frame_at(const struct code *code, uint32_t offset)
{
	size_t next = vec_partition_point(&code->line_offsets, *it <= offset);
	return next > 0 ? code->line_frames.items[next - 1] : 0;
}

uint32_t catalog_placeholder(struct catalog *catalog, const char *origin, const char *method, uint32_t caveat)
{
	uint64_t names = (uint64_t)catalog_string(catalog, origin) << 32 | catalog_string(catalog, method);
	struct code *code = map_get_pointer(&catalog->placeholder_ids, names, caveat);
	if (!code) {
		code = catalog_add_code(catalog, origin, catalog_method(catalog, method, ""), 0, 0);
		code->caveat = caveat;
		map_put_pointer(&catalog->placeholder_ids, names, caveat, code);
	}
	return catalog_location(catalog, code, 0);
}

void catalog_warn(struct catalog *catalog, const char *code, uint64_t key, const char *format, ...)
{
	struct warning *slot = NULL;
	uint32_t code_id = string_table_add(&catalog->strings, code), alike = 0;
	vec_foreach(warning, &catalog->warnings) {
		alike += warning->code == code_id;
		if (warning->code == code_id && warning->key == key)
			slot = warning;
	}
	if (!slot && alike > MAX_WARNINGS_PER_CODE)
		return;

	va_list arguments;
	va_start(arguments, format);
	_cleanup_free_ char *message = xvasprintf(format, arguments);
	va_end(arguments);
	bool is_last = !slot && alike == MAX_WARNINGS_PER_CODE;
	if (!slot)
		slot = vec_add(&catalog->warnings, { code_id, 0, key });
	slot->message =
		string_table_add(&catalog->strings, is_last ? "There are more warnings like the last one." : message);
}
