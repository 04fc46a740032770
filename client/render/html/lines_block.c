#include "client/render/html/lines_block.h"

#include "client/render/html/columns.h"
#include "client/render/html/packed_column.h"

/* Two lines of a method that lie further apart may well have other methods between them, as a constructor's and a
 * field's initializer do. */
#define MAX_GAP_LINES 40

/* A function here is a method as one file has it. */
struct function_line {
	uint32_t file, function, line;
	uint32_t frame; /* the profile's */
};

struct lines_block {
	const struct analysis *analysis;
	uint32_t *numbers; /* for each frame of the profile; 0 until it is added */
	uint32_t frame_count, last_site_frame;
	VEC(const struct source_place *) files;
	u32_vec last_lines;              /* for each function, the line of its latest frame */
	VEC(struct function_line) shown; /* only with --source */
	/* Each gives a row plus 1: by place; by method and file; by function and line, and parent. */
	struct map file_rows, function_rows, frame_rows;
	struct packed_column function_methods, function_files;
	struct packed_column frame_functions, frame_lines, frame_parents, site_frames;
};

struct lines_block *lines_block_new(const struct analysis *analysis)
{
	struct lines_block *lines = xcalloc(1, sizeof(*lines));
	lines->analysis = analysis;
	lines->numbers = xcalloc(analysis->summary->profile->frame_count + 1, sizeof(uint32_t));
	return lines;
}

static uint32_t file_of(struct lines_block *lines, uint32_t frame)
{
	const struct source_place *place = own_code_place(lines->analysis->own_code, frame);
	if (!map_get(&lines->file_rows, (uintptr_t)place, 0)) {
		vec_add(&lines->files, place);
		map_put(&lines->file_rows, (uintptr_t)place, 0, lines->files.count);
	}
	return (uint32_t)map_get(&lines->file_rows, (uintptr_t)place, 0) - 1;
}

static uint32_t function_of(struct lines_block *lines, uint32_t method, uint32_t file)
{
	if (!map_get(&lines->function_rows, method, file)) {
		vec_add(&lines->last_lines, 0);
		packed_add(&lines->function_methods, method);
		packed_add(&lines->function_files, file);
		map_put(&lines->function_rows, method, file, lines->last_lines.count);
	}
	return (uint32_t)map_get(&lines->function_rows, method, file) - 1;
}

/* The frame's parent has been added. */
static void add_frame(struct lines_block *lines, uint32_t id)
{
	const struct summary *summary = lines->analysis->summary;
	struct profile_frame frame = profile_frame(summary->profile, id);
	uint32_t parent = lines->numbers[frame.parent], file = file_of(lines, id);
	size_t known_functions = lines->last_lines.count;
	uint32_t row = function_of(lines, frame.method, file);
	uint64_t place = (uint64_t)row << 32 | frame.line;
	lines->numbers[id] = (uint32_t)map_get(&lines->frame_rows, place, parent);
	if (lines->numbers[id])
		return;

	lines->numbers[id] = ++lines->frame_count;
	map_put(&lines->frame_rows, place, parent, lines->frame_count);
	packed_add(&lines->frame_functions, row == known_functions ? 0 : row + 1);
	packed_add_signed(&lines->frame_lines, (int64_t)frame.line - lines->last_lines.items[row]);
	packed_add(&lines->frame_parents, parent ? lines->frame_count - parent : 0);
	lines->last_lines.items[row] = frame.line;
	if (summary->view->with_source && frame.line)
		vec_add(&lines->shown, { file, row, frame.line, id });
}

uint32_t lines_block_frame(struct lines_block *lines, uint32_t frame)
{
	const struct profile *profile = lines->analysis->summary->profile;
	_cleanup_vec_ u32_vec unknown = { 0 };
	for (uint32_t id = frame; id != 0 && !lines->numbers[id]; id = profile_frame(profile, id).parent)
		vec_add(&unknown, id);
	while (unknown.count > 0)
		add_frame(lines, unknown.items[--unknown.count]);
	return lines->numbers[frame];
}

void lines_block_add_site(struct lines_block *lines, uint32_t frame)
{
	uint32_t number = lines_block_frame(lines, frame);
	packed_add_signed(&lines->site_frames, (int64_t)number - lines->last_site_frame);
	lines->last_site_frame = number;
}

static int compare_function_lines(const void *a, const void *b)
{
	const struct function_line *x = a, *y = b;
	return x->function != y->function ? COMPARE(x->function, y->function) : COMPARE(x->line, y->line);
}

/* `texts` is an object, from a line's number to its text. */
static void add_text(const struct source_text *text, uint32_t first, uint32_t last, json_t *texts)
{
	for (size_t line = first; line <= MIN(last, text->lines.count); line++) {
		char key[24];
		snprintf(key, sizeof(key), "%zu", line);
		if (json_object_get(texts, key))
			continue;
		_cleanup_free_ char *content = source_text_line(text, (uint32_t)line);
		json_object_set_new(texts, key, json_string(content));
	}
}

static void add_source(struct lines_block *lines, json_t *file_texts)
{
	struct source_files *files = lines->analysis->source_files;
	vec_sort(&lines->shown, compare_function_lines);
	vec_foreach(at, &lines->shown) {
		bool follows = at > lines->shown.items && at[-1].function == at->function &&
			       at->line - at[-1].line <= MAX_GAP_LINES;
		add_text(source_files_of_frame(files, at->frame), follows ? at[-1].line : at->line, at->line,
			 json_array_get(file_texts, at->file));
	}
	/* Warnings about source files go to stderr and not into the page, where they would tell its readers which files
	 * this machine has. */
	for (char *message; (message = source_files_next_warning(files)); free(message))
		log_warning("%s", message);
}

static json_t *make_files(struct lines_block *lines)
{
	json_t *table = json_object();
	json_t *names = column_new(table, "name"), *is_own = column_new(table, "isOwn");
	json_t *texts = column_new(table, "lines");
	vec_foreach(place, &lines->files) {
		column_add_text(names, base_name((*place)->name));
		column_add(is_own, (*place)->status == SOURCE_OWN);
		json_array_append_new(texts, json_object());
	}
	add_source(lines, texts);
	return table;
}

json_t *lines_block_finish(struct lines_block *lines)
{
	json_t *block = json_pack("{sb so}", "hasSource", lines->analysis->summary->view->with_source, "files",
				  make_files(lines));
	packed_finish(&lines->function_methods, block, "functionMethods");
	packed_finish(&lines->function_files, block, "functionFiles");
	packed_finish(&lines->frame_functions, block, "frameFunctions");
	packed_finish(&lines->frame_lines, block, "frameLines");
	packed_finish(&lines->frame_parents, block, "frameParents");
	packed_finish(&lines->site_frames, block, "siteFrames");
	map_clear(&lines->file_rows);
	map_clear(&lines->function_rows);
	map_clear(&lines->frame_rows);
	vec_free(&lines->files);
	vec_free(&lines->last_lines);
	vec_free(&lines->shown);
	free(lines->numbers);
	free(lines);
	return block;
}
