#include "client/analysis/source/source_files.h"

#include "common/map.h"
#include "common/text.h"

/* A generated line can be megabytes long. A listing has room for little of one, and a page of source for more than any
 * terminal is wide. */
#define MAX_LISTED_LINE_BYTES 200
#define MAX_PAGE_LINE_BYTES 2000
#define TAB_COLUMNS 8

struct source_files {
	const struct profile *profile;
	struct own_code *own;
	struct map by_place;
	VEC(struct source_text *) all;
	const char *outside, *missing, *changed, *wide; /* a file with each problem, to name in its warning; or NULL */
	const struct source_place *unmatched;           /* likewise */
};

struct source_files *source_files_new(const struct profile *profile, struct own_code *own)
{
	struct source_files *files = xcalloc(1, sizeof(*files));
	files->profile = profile;
	files->own = own;
	return files;
}

void source_files_free(struct source_files *files)
{
	if (!files)
		return;
	vec_foreach(text, &files->all) {
		vec_free(&(*text)->bytes);
		vec_free(&(*text)->lines);
		free(*text);
	}
	vec_free(&files->all);
	map_clear(&files->by_place);
	free(files);
}

static int read_text(const struct source_files *files, const struct source_place *place, struct source_text *text)
{
	if (place->status != SOURCE_OWN && place->status != SOURCE_LIBRARY)
		return -ENOENT;
	const struct source_roots *roots = source_search_roots(own_code_search(files->own));
	int r = source_roots_read(roots, place->path, &text->bytes, &text->written_unix_ns);
	if (r < 0)
		return r;
	struct cursor input = cursor_of(text->bytes.items, text->bytes.count), line;
	cursor_accept(&input, "\xef\xbb\xbf");
	if (memchr(input.at, '\0', input.left))
		return -EILSEQ;
	char line_end = memchr(input.at, '\n', input.left) ? '\n' : '\r';
	while (cursor_field(&input, line_end, &line))
		vec_add(&text->lines, line);
	return 0;
}

const struct source_text *source_files_text(struct source_files *files, const struct source_place *place)
{
	struct source_text *text = map_get_pointer(&files->by_place, (uintptr_t)place, 0);
	if (text)
		return text;
	text = *vec_add(&files->all, xcalloc(1, sizeof(*text)));
	map_put_pointer(&files->by_place, (uintptr_t)place, 0, text);
	text->error = read_text(files, place, text);
	return text;
}

static bool continues_a_character(uint8_t byte)
{
	return (byte & 0xc0) == 0x80;
}

static char *printable(struct cursor line, size_t max_bytes, size_t tab_columns)
{
	_cleanup_vec_ byte_vec raw = { 0 };
	size_t column = 0;
	for (uint8_t byte; cursor_read(&line, &byte) == 0;) {
		/* The cut waits for the end of a character, which has at most three more bytes. */
		if (raw.count >= max_bytes + (continues_a_character(byte) ? 3 : 0)) {
			vec_append(&raw, "...", 3);
			break;
		}
		size_t count = byte == '\t' ? tab_columns - column % tab_columns : 1;
		for (size_t i = 0; i < count; i++)
			vec_add(&raw, byte == '\t' ? ' ' : byte);
		column += continues_a_character(byte) ? 0 : count;
	}
	vec_add(&raw, '\0');
	return text_sanitize((char *)raw.items);
}

char *source_text_line(const struct source_text *text, uint32_t number)
{
	if (number == 0 || number > text->lines.count)
		return NULL;
	struct cursor line = text->lines.items[number - 1], trimmed = line;
	cursor_trim(&trimmed);
	line.left = trimmed.left ? (size_t)(trimmed.at - line.at) + trimmed.left : 0;
	return printable(line, MAX_PAGE_LINE_BYTES, TAB_COLUMNS);
}

/* Keeps the first file that has each problem. */
static void note_problems(struct source_files *files, const struct source_place *place, const struct source_text *text)
{
	bool is_unmatched = place->status == SOURCE_AMBIGUOUS || place->status == SOURCE_DIFFERENT;
	const char **note = NULL;
	if (is_unmatched)
		files->unmatched = files->unmatched ? files->unmatched : place;
	else if (place->status == SOURCE_OUTSIDE)
		note = &files->outside;
	else if (text->error == -EILSEQ)
		note = &files->wide;
	else if (text->error)
		note = &files->missing;
	else if (text->written_unix_ns > files->profile->trial->started_unix_ns)
		note = &files->changed;
	if (note && !*note)
		*note = place->name;
}

const struct source_text *source_files_of_frame(struct source_files *files, uint32_t frame_id)
{
	const struct source_place *place = own_code_place(files->own, frame_id);
	const struct source_text *text = source_files_text(files, place);
	note_problems(files, place, text);
	return text;
}

char *source_files_line(struct source_files *files, uint32_t frame_id)
{
	uint32_t number = profile_frame(files->profile, frame_id).line;
	if (number == 0)
		return NULL;
	const struct source_text *text = source_files_of_frame(files, frame_id);
	if (number > text->lines.count)
		return NULL;
	struct cursor line = text->lines.items[number - 1];
	cursor_trim(&line);
	return printable(line, MAX_LISTED_LINE_BYTES, 1);
}

char *source_files_next_warning(struct source_files *files)
{
	if (files->outside)
		return xasprintf(
			"Some source files were left out, such as %s: --source reads only under the current "
			"directory or each --source-root, and nothing hidden there. If the file is fit to show, "
			"add --source-root with the directory that really holds it.",
			take_ptr(files->outside));
	if (files->missing)
		return xasprintf("Some source files cannot be read here, such as %s. Run this where it was built, or "
				 "give that directory as --source-root.",
				 take_ptr(files->missing));
	if (files->unmatched)
		return source_place_problem(take_ptr(files->unmatched));
	if (files->wide)
		return xasprintf("%s is binary or UTF-16, so its lines are not shown. Save it as UTF-8.",
				 take_ptr(files->wide));
	if (files->changed)
		return xasprintf("%s was written after the trial began, so its lines may not be the ones that ran.",
				 take_ptr(files->changed));
	return NULL;
}
