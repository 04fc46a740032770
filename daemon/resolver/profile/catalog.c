#include "daemon/resolver/profile/catalog.h"

#include "common/bounds.h"

#define MAX_SOURCE_LINE (1U << 24) /* a higher one is garbage */

void catalog_init(struct catalog *catalog, size_t max_name_bytes)
{
	*catalog = (struct catalog){ .max_name_bytes = max_name_bytes };
	vec_at(&catalog->methods, 0);
	vec_at(&catalog->caveats, 0);
	vec_at(&catalog->frames, 0);
}

void code_free(struct code *code)
{
	if (!code)
		return;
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

void catalog_clear(struct catalog *catalog)
{
	vec_foreach(code, &catalog->codes)
		code_free(*code);
	string_table_clear(&catalog->strings);
	vec_free(&catalog->methods);
	vec_free(&catalog->caveats);
	vec_free(&catalog->codes);
	vec_free(&catalog->frames);
	vec_free(&catalog->locations);
	vec_free(&catalog->warnings);
	id_index_clear(&catalog->method_ids);
	id_index_clear(&catalog->caveat_ids);
	id_index_clear(&catalog->frame_ids);
	id_index_clear(&catalog->location_ids);
	map_clear(&catalog->placeholder_ids);
	vec_free(&catalog->free_methods);
	vec_free(&catalog->free_caveats);
	vec_free(&catalog->free_codes);
	vec_free(&catalog->free_frames);
	vec_free(&catalog->free_locations);
}

uint32_t catalog_string(struct catalog *catalog, const char *text)
{
	if (strnlen(text, catalog->max_name_bytes + 1) <= catalog->max_name_bytes)
		return string_table_add(&catalog->strings, text);
	_cleanup_free_ char *cut = xasprintf("%.*s...", (int)catalog->max_name_bytes, text);
	return string_table_add(&catalog->strings, cut);
}

static uint32_t intern_pair(string_pair_vec *rows, u32_vec *free_ids, struct id_index *index, struct string_pair pair)
{
	uint64_t hash = hash_pair(pair.first, pair.second);
	uint32_t id = id_index_find(index, hash,
				    rows->items[it].first == pair.first && rows->items[it].second == pair.second);
	if (id == NO_ID) {
		id = table_add(rows, free_ids, pair);
		id_index_add(index, hash, id);
	}
	return id;
}

uint32_t catalog_method(struct catalog *catalog, const char *name, const char *signature)
{
	struct string_pair method = { catalog_string(catalog, name), catalog_string(catalog, signature) };
	return intern_pair(&catalog->methods, &catalog->free_methods, &catalog->method_ids, method);
}

static bool is_same_frame(const struct inline_frame *a, const struct inline_frame *b)
{
	return a->method == b->method && a->file == b->file && a->line == b->line && a->bytecode == b->bytecode &&
	       a->parent == b->parent && a->is_entry == b->is_entry;
}

static uint32_t add_frame(struct catalog *catalog, struct inline_frame frame, bool may_share)
{
	frame.depth = catalog->frames.items[frame.parent].depth + 1;
	if (frame.depth > MAX_INLINE_DEPTH)
		return frame.parent;
	if (frame.line >= MAX_SOURCE_LINE)
		frame.line = 0;
	uint64_t hash = hash_pair((uint64_t)frame.method << 32 | frame.parent,
				  (uint64_t)frame.file << 40 ^ (uint64_t)frame.line << 16 ^ (uint16_t)frame.bytecode);
	uint32_t known = id_index_find(&catalog->frame_ids, hash, is_same_frame(&catalog->frames.items[it], &frame));
	if (known != NO_ID && may_share)
		return known;
	uint32_t id = table_add(&catalog->frames, &catalog->free_frames, frame);
	if (known == NO_ID)
		id_index_add(&catalog->frame_ids, hash, id);
	return id;
}

uint32_t catalog_frame(struct catalog *catalog, struct inline_frame frame)
{
	return add_frame(catalog, frame, true);
}

uint32_t catalog_copy_frame(struct catalog *catalog, struct inline_frame frame)
{
	return add_frame(catalog, frame, false);
}

/* The rows are compared as they are now, so a location that a runtime has moved to other code is no longer found. */
static uint32_t find_location(const struct catalog *catalog, const struct code *code, uint64_t offset)
{
	const struct location *rows = catalog->locations.items;
	return id_index_find(&catalog->location_ids, hash_pair(code->id, offset),
			     rows[it].code == code->id && rows[it].offset == (uint32_t)offset);
}

bool catalog_has_location(const struct catalog *catalog, const struct code *code, uint64_t offset)
{
	return find_location(catalog, code, offset) != NO_ID;
}

uint32_t catalog_add_location(struct catalog *catalog, struct location location)
{
	return table_add(&catalog->locations, &catalog->free_locations, location);
}

uint32_t catalog_location(struct catalog *catalog, const struct code *code, uint64_t offset)
{
	uint32_t id = find_location(catalog, code, offset);
	if (id == NO_ID) {
		id = catalog_add_location(catalog, (struct location){ code->id, (uint32_t)offset, 0 });
		id_index_add(&catalog->location_ids, hash_pair(code->id, offset), id);
	}
	return id;
}

uint32_t catalog_caveat(struct catalog *catalog, const char *code, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	_cleanup_free_ char *message = strchr(format, '%') ? xvasprintf(format, arguments) : NULL;
	va_end(arguments);
	struct string_pair caveat = { string_table_add(&catalog->strings, code),
				      string_table_add(&catalog->strings, message ? message : format) };
	return intern_pair(&catalog->caveats, &catalog->free_caveats, &catalog->caveat_ids, caveat);
}

struct code *catalog_add_code(struct catalog *catalog, const char *origin, uint32_t method, uint64_t address,
			      uint32_t size)
{
	struct code *code = xcalloc(1, sizeof(*code));
	code->id = table_add(&catalog->codes, &catalog->free_codes, code);
	code->origin = catalog_string(catalog, origin);
	code->isa = isa_host();
	code->method = method;
	code->address = address;
	code->size = size;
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

void catalog_warn(struct catalog *catalog, const char *code, uint32_t key, const char *format, ...)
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
