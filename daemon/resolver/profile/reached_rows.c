#include "daemon/resolver/profile/reached_rows.h"

void reached_rows_init(struct reached_rows *rows, const struct catalog *catalog)
{
	*rows = (struct reached_rows){ catalog, .string_count = 1 };
	vec_at(&rows->method_ids, catalog->methods.count);
	vec_at(&rows->frame_ids, catalog->frames.count);
	vec_at(&rows->strings, 0);
	vec_at(&rows->methods, 0);
	vec_at(&rows->frames, 0);
}

void reached_rows_clear(struct reached_rows *rows)
{
	vec_free(&rows->string_ids);
	vec_free(&rows->method_ids);
	vec_free(&rows->frame_ids);
	vec_free(&rows->strings);
	vec_free(&rows->methods);
	vec_free(&rows->frames);
}

uint32_t reached_string(struct reached_rows *rows, uint32_t id)
{
	uint32_t *new_id = vec_at(&rows->string_ids, id);
	if (id != 0 && *new_id == 0) {
		const char *text = catalog_text(rows->catalog, id);
		vec_append(&rows->strings, text, strlen(text) + 1);
		*new_id = rows->string_count++;
	}
	return *new_id;
}

uint32_t reached_method(struct reached_rows *rows, uint32_t id)
{
	if (id != 0 && rows->method_ids.items[id] == 0) {
		struct string_pair method = rows->catalog->methods.items[id];
		method.first = reached_string(rows, method.first);
		method.second = reached_string(rows, method.second);
		rows->method_ids.items[id] = (uint32_t)rows->methods.count;
		vec_add(&rows->methods, method);
	}
	return rows->method_ids.items[id];
}

static void add_frame(struct reached_rows *rows, uint32_t id)
{
	struct inline_frame frame = rows->catalog->frames.items[id];
	frame.parent = rows->frame_ids.items[frame.parent];
	frame.method = reached_method(rows, frame.method);
	frame.file = reached_string(rows, frame.file);
	frame.operation = reached_string(rows, frame.operation);
	rows->frame_ids.items[id] = (uint32_t)rows->frames.count;
	vec_add(&rows->frames, frame);
}

uint32_t reached_frame(struct reached_rows *rows, uint32_t id)
{
	/* A parent must come before its children, so the outermost frame that is still missing goes first. */
	const struct inline_frame *frames = rows->catalog->frames.items;
	while (id != 0 && rows->frame_ids.items[id] == 0) {
		uint32_t outermost = id;
		while (frames[outermost].parent != 0 && rows->frame_ids.items[frames[outermost].parent] == 0)
			outermost = frames[outermost].parent;
		add_frame(rows, outermost);
	}
	return rows->frame_ids.items[id];
}

void reached_rows_add_all(struct reached_rows *rows)
{
	for (uint32_t id = 1; id < string_table_count(&rows->catalog->strings); id++)
		reached_string(rows, id);
	for (uint32_t id = 1; id < rows->catalog->methods.count; id++)
		reached_method(rows, id);
	for (uint32_t id = 1; id < rows->catalog->frames.count; id++)
		reached_frame(rows, id);
}
