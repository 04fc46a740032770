/* Writes the elements of Profile.codes, one at a time. */
#pragma once

#include "daemon/resolver/profile/writer/cold_code.h"
#include "daemon/resolver/profile/writer/reached_rows.h"

struct code_writer;

struct code_writer *code_writer_new(struct reached_rows *rows, struct compressor *compressor);
void code_writer_free(struct code_writer *writer);

/* A hash of what a code is called, and of where it lies. */
uint64_t code_writer_digest_name(const struct code *code);

/* A hash of all else that is written of a code. Of the long tables of one that is cut, it has only the lengths. */
uint64_t code_writer_digest_content(const struct code *code, bool is_cut);

/* Returns the code's row. `cut_from` is the value for that field. */
uint32_t code_writer_add_whole(struct code_writer *writer, const struct code *code, uint32_t cut_from);

/* Code that was cut keeps a row without bytes, in which lies all that is outside its windows. */
struct cut_row {
	uint32_t row;
	uint32_t window_detail; /* the profile's string, or 0 until it is needed */
};

/* has_samples says whether any lie outside its windows. */
struct cut_row code_writer_add_cut(struct code_writer *writer, const struct code *code, bool has_windows,
				   bool has_samples);

/* Windows are chosen anew for each profile, so they are held back for its second part. Returns the window's number
 * among those. */
uint32_t code_writer_add_window(struct code_writer *writer, const struct code *code, struct cut_row *whole,
				struct cold_window window);

/* Writes and forgets the windows. Returns the row of the first, which only holds until the next code is added. */
uint32_t code_writer_write_windows(struct code_writer *writer);
