/* The text of the source files that a profile names, read with the client's own rights from the view's source roots. */
#pragma once

#include "client/analysis/source/own_code.h"

struct source_text {
	byte_vec bytes;
	VEC(struct cursor) lines; /* empty if the file cannot be read */
	uint64_t written_unix_ns;
	int error; /* a negative errno: -EILSEQ for a binary or UTF-16 file, -EFBIG past MAX_SOURCE_BYTES */
};

/* `own` must outlive the result. */
struct source_files *source_files_new(const struct profile *profile, struct own_code *own);
void source_files_free(struct source_files *files);
DEFINE_CLEANUP(struct source_files *, source_files_free)

/* The text of a file, which is read once and lives as long as `files`. */
const struct source_text *source_files_text(struct source_files *files, const struct source_place *place);

/* A line, counted from 1, with its indentation: sanitized, and with spaces for tabs. NULL if there is no such line. The
 * caller frees it. */
char *source_text_line(const struct source_text *text, uint32_t line);

/* The text of a frame's file. A problem with the file becomes a warning. */
const struct source_text *source_files_of_frame(struct source_files *files, uint32_t frame_id);

/* The sanitized text of a frame's line, with no indentation, or NULL. The caller frees it. */
char *source_files_line(struct source_files *files, uint32_t frame_id);

/* Warnings about the files that these two were asked for, one for each call, until it returns NULL. The caller
 * frees each. */
char *source_files_next_warning(struct source_files *files);
