#include "daemon/resolver/profile/writer/reached_rows.h"

#include "common/prefetch.h"
#include "daemon/resolver/profile/varint.h"

static uint32_t add_string(struct reached_rows *rows, uint32_t id)
{
	vec_add(&rows->later_strings, id);
	return rows->string_count++;
}

/* These three take rows that hold the profile's ids. */
static uint32_t add_method(struct reached_rows *rows, struct string_pair method)
{
	varint_add(&rows->method_names, method.first);
	varint_add(&rows->method_signatures, method.second);
	return rows->method_count++;
}

static uint32_t add_caveat(struct reached_rows *rows, struct string_pair caveat)
{
	vec_add(&rows->caveats, caveat);
	return rows->caveat_count++;
}

static uint32_t add_frame(struct reached_rows *rows, uint32_t id, struct inline_frame frame)
{
	varint_add(&rows->frame_methods, frame.method);
	varint_add(&rows->frame_files, frame.file);
	varint_add(&rows->frame_lines, frame.line);
	/* A sint32 has its sign in the lowest bit. */
	uint32_t doubled = (uint32_t)frame.bytecode << 1;
	varint_add(&rows->frame_bytecodes, frame.bytecode < 0 ? ~doubled : doubled);
	varint_add(&rows->frame_parents, frame.parent);
	vec_add(&rows->frames, id);
	return rows->frame_count++;
}

void reached_rows_init(struct reached_rows *rows, struct catalog *catalog)
{
	*rows = (struct reached_rows){ catalog };
	add_string(rows, 0);
	add_method(rows, (struct string_pair){ 0 });
	add_caveat(rows, (struct string_pair){ 0 });
	add_frame(rows, 0, (struct inline_frame){ 0 });
}

static void free_columns(struct reached_rows *rows)
{
	vec_free(&rows->caveats);
	vec_free(&rows->method_names);
	vec_free(&rows->method_signatures);
	vec_free(&rows->frame_methods);
	vec_free(&rows->frame_files);
	vec_free(&rows->frame_lines);
	vec_free(&rows->frame_bytecodes);
	vec_free(&rows->frame_parents);
}

void reached_rows_clear(struct reached_rows *rows)
{
	vec_free(&rows->string_ids);
	vec_free(&rows->method_ids);
	vec_free(&rows->caveat_ids);
	vec_free(&rows->frame_ids);
	vec_free(&rows->strings);
	vec_free(&rows->later_strings);
	vec_free(&rows->frames);
	free_columns(rows);
}

uint32_t reached_string(struct reached_rows *rows, uint32_t id)
{
	uint32_t *new_id = vec_at(&rows->string_ids, id);
	if (id != 0 && *new_id == 0)
		*new_id = add_string(rows, id);
	return *new_id;
}

static struct string_pair reached_pair(struct reached_rows *rows, struct string_pair pair)
{
	uint32_t first = reached_string(rows, pair.first);
	return (struct string_pair){ first, reached_string(rows, pair.second) };
}

uint32_t reached_method(struct reached_rows *rows, uint32_t id)
{
	uint32_t *new_id = vec_at(&rows->method_ids, id);
	if (id != 0 && *new_id == 0)
		*new_id = add_method(rows, reached_pair(rows, rows->catalog->methods.items[id]));
	return *new_id;
}

uint32_t reached_caveat(struct reached_rows *rows, uint32_t id)
{
	uint32_t *new_id = vec_at(&rows->caveat_ids, id);
	if (id != 0 && *new_id == 0)
		*new_id = add_caveat(rows, reached_pair(rows, rows->catalog->caveats.items[id]));
	return *new_id;
}

/* Its parent has been reached. */
static void reach_frame(struct reached_rows *rows, uint32_t id)
{
	struct inline_frame frame = rows->catalog->frames.items[id];
	frame.parent = rows->frame_ids.items[frame.parent];
	frame.method = reached_method(rows, frame.method);
	frame.file = reached_string(rows, frame.file);
	rows->frame_ids.items[id] = add_frame(rows, id, frame);
}

uint32_t reached_frame(struct reached_rows *rows, uint32_t id)
{
	vec_at(&rows->frame_ids, rows->catalog->frames.count);
	/* A parent must come before its children, so the outermost frame that is still missing goes first. */
	const struct inline_frame *frames = rows->catalog->frames.items;
	while (id != 0 && rows->frame_ids.items[id] == 0) {
		uint32_t outermost = id;
		while (frames[outermost].parent != 0 && rows->frame_ids.items[frames[outermost].parent] == 0)
			outermost = frames[outermost].parent;
		reach_frame(rows, outermost);
	}
	return rows->frame_ids.items[id];
}

void reached_rows_add_all(struct reached_rows *rows)
{
	for (uint32_t id = 1; id < string_table_count(&rows->catalog->strings); id++)
		reached_string(rows, id);
	for (uint32_t id = 1; id < rows->catalog->methods.count; id++)
		reached_method(rows, id);
	for (uint32_t id = 1; id < rows->catalog->caveats.count; id++)
		reached_caveat(rows, id);
	for (uint32_t id = 1; id < rows->catalog->frames.count; id++)
		reached_frame(rows, id);
}

void reached_rows_write_operations(struct reached_rows *rows, struct compressor *compressor)
{
	_cleanup_vec_ byte_vec column = { 0 };
	bool has_any = false;
	vec_foreach(id, &rows->frames) {
		__builtin_prefetch(&rows->catalog->frames.items[*vec_ahead(&rows->frames, id)]);
		uint32_t operation = *id ? rows->catalog->frames.items[*id].operation : 0;
		varint_add(&column, reached_string(rows, operation));
		has_any |= operation != 0;
	}
	if (has_any)
		compressor_add_bytes(compressor, "frame_operations", &column);
}

/* The texts are strewn over the heap, so they are fetched in a loop of their own, many at a time. */
const byte_vec *reached_rows_strings(struct reached_rows *rows)
{
	vec_foreach(id, &rows->later_strings) {
		__builtin_prefetch(catalog_text(rows->catalog, *vec_ahead(&rows->later_strings, id)));
		const char *text = catalog_text(rows->catalog, *id);
		vec_append(&rows->strings, text, strlen(text) + 1);
	}
	vec_free(&rows->later_strings);
	return &rows->strings;
}

void reached_rows_write(struct reached_rows *rows, struct compressor *compressor)
{
	vec_foreach(caveat, &rows->caveats) {
		Hotasm__Warning out = HOTASM__WARNING__INIT;
		out.code = caveat->first;
		out.message = caveat->second;
		compressor_add_element(compressor, "caveats", &out.base);
	}
	compressor_add_bytes(compressor, "method_names", &rows->method_names);
	compressor_add_bytes(compressor, "method_signatures", &rows->method_signatures);
	compressor_add_bytes(compressor, "frame_methods", &rows->frame_methods);
	compressor_add_bytes(compressor, "frame_files", &rows->frame_files);
	compressor_add_bytes(compressor, "frame_lines", &rows->frame_lines);
	compressor_add_bytes(compressor, "frame_bytecodes", &rows->frame_bytecodes);
	compressor_add_bytes(compressor, "frame_parents", &rows->frame_parents);
	free_columns(rows);
}
