#include "daemon/resolver/profile/marks.h"

static bool *new_marks(size_t count)
{
	return xcalloc(count, sizeof(bool));
}

/* Returns whether the row had no mark before. */
static bool set_mark(bool *marks, uint32_t id)
{
	bool is_new = !marks[id];
	marks[id] = true;
	return is_new;
}

void marks_init(struct marks *marks, struct catalog *catalog)
{
	*marks = (struct marks){
		catalog,
		.strings = new_marks(string_table_count(&catalog->strings)),
		.methods = new_marks(catalog->methods.count),
		.caveats = new_marks(catalog->caveats.count),
		.frames = new_marks(catalog->frames.count),
		.codes = new_marks(catalog->codes.count),
		.locations = new_marks(catalog->locations.count),
	};
	/* In these tables, 0 stands for none. */
	marks->strings[0] = marks->methods[0] = marks->caveats[0] = marks->frames[0] = true;
	marks_keep_string(marks, catalog->program_path);
	marks_keep_string(marks, catalog->program_build_id);
	vec_foreach(warning, &catalog->warnings) {
		marks_keep_string(marks, warning->code);
		marks_keep_string(marks, warning->message);
		marks_keep_string(marks, warning->key);
	}
}

void marks_keep_string(struct marks *marks, uint32_t id)
{
	marks->strings[id] = true;
}

static void keep_pair(struct marks *marks, struct string_pair pair)
{
	marks_keep_string(marks, pair.first);
	marks_keep_string(marks, pair.second);
}

void marks_keep_method(struct marks *marks, uint32_t id)
{
	if (set_mark(marks->methods, id))
		keep_pair(marks, marks->catalog->methods.items[id]);
}

void marks_keep_frame(struct marks *marks, uint32_t id)
{
	while (set_mark(marks->frames, id)) {
		const struct inline_frame *frame = &marks->catalog->frames.items[id];
		marks_keep_method(marks, frame->method);
		marks_keep_string(marks, frame->file);
		marks_keep_string(marks, frame->operation);
		id = frame->parent;
	}
}

static void keep_annotations(struct marks *marks, const annotation_vec *annotations)
{
	vec_foreach(annotation, annotations)
		marks_keep_string(marks, annotation->text);
}

void marks_keep_code(struct marks *marks, const struct code *code)
{
	if (!set_mark(marks->codes, code->id))
		return;
	marks_keep_string(marks, code->origin);
	marks_keep_string(marks, code->detail);
	marks_keep_string(marks, code->path);
	marks_keep_string(marks, code->build_id);
	marks_keep_method(marks, code->method);
	if (set_mark(marks->caveats, code->caveat))
		keep_pair(marks, marks->catalog->caveats.items[code->caveat]);
	vec_foreach(frame, &code->line_frames)
		marks_keep_frame(marks, *frame);
	keep_annotations(marks, &code->comments);
	keep_annotations(marks, &code->branch_targets);
	keep_annotations(marks, &code->operand_notes);
	keep_annotations(marks, &code->allocations);
	vec_foreach(trap, &code->traps)
		marks_keep_string(marks, trap->reason);
}

void marks_keep_location(struct marks *marks, uint32_t id)
{
	if (!set_mark(marks->locations, id))
		return;
	const struct location *location = &marks->catalog->locations.items[id];
	marks_keep_code(marks, marks->catalog->codes.items[location->code]);
	marks_keep_frame(marks, location->frame);
}

void marks_filter_codes(const struct marks *marks, struct map *cache)
{
	map_retain(cache, marks_has_code(marks, map_slot_pointer(it)));
}

void marks_filter_locations(const struct marks *marks, struct map *cache)
{
	map_retain(cache, marks->locations[it->value - 1]);
}

static void sweep_codes(const struct marks *marks)
{
	struct catalog *catalog = marks->catalog;
	marks_filter_codes(marks, &catalog->placeholder_ids);
	for (size_t id = 0; id < catalog->codes.count; id++)
		if (!marks->codes[id])
			code_free(catalog->codes.items[id]);
	table_retain(&catalog->codes, &catalog->free_codes, marks->codes);
}

#define sweep_table(marks, rows, index) \
	do { \
		id_index_retain(&(marks)->catalog->index, (marks)->rows); \
		table_retain(&(marks)->catalog->rows, &(marks)->catalog->free_##rows, (marks)->rows); \
	} while (0)

void marks_sweep(struct marks *marks)
{
	sweep_codes(marks);
	sweep_table(marks, locations, location_ids);
	sweep_table(marks, frames, frame_ids);
	sweep_table(marks, methods, method_ids);
	sweep_table(marks, caveats, caveat_ids);
	string_table_retain(&marks->catalog->strings, marks->strings);
	bool *all[] = { marks->strings, marks->methods, marks->caveats, marks->frames, marks->codes, marks->locations };
	for (size_t i = 0; i < ARRAY_SIZE(all); i++)
		free(all[i]);
	*marks = (struct marks){ 0 };
}
