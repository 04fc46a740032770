/* The strings, methods, caveats and inline frames that a profile refers to. The catalog has many more, such as the
 * lines of cold code, so the writer numbers each row anew when it first refers to it, and writes only those. */
#pragma once

#include "daemon/resolver/profile/catalog.h"
#include "daemon/resolver/profile/writer/compress.h"

struct reached_rows {
	struct catalog *catalog;
	/* The profile's id for each of the catalog's; 0 if it has none yet. */
	u32_vec string_ids, method_ids, caveat_ids, frame_ids;
	uint32_t string_count, method_count, caveat_count, frame_count;

	byte_vec strings;        /* each with its NUL */
	u32_vec later_strings;   /* the catalog's ids of those that follow them */
	string_pair_vec caveats; /* those that are not written yet, as are the columns */
	byte_vec method_names, method_signatures;
	byte_vec frame_methods, frame_files, frame_lines, frame_bytecodes, frame_parents;
	u32_vec frames; /* the catalog's id for each of the profile's */
};

void reached_rows_init(struct reached_rows *rows, struct catalog *catalog);
void reached_rows_clear(struct reached_rows *rows);

/* Each of these takes an id of the catalog, and gives the profile's. 0 stays 0. */
uint32_t reached_string(struct reached_rows *rows, uint32_t id);
uint32_t reached_method(struct reached_rows *rows, uint32_t id);
uint32_t reached_caveat(struct reached_rows *rows, uint32_t id);
uint32_t reached_frame(struct reached_rows *rows, uint32_t id);

/* Reaches every row. If none was reached before, and the catalog has freed none, all keep their ids. */
void reached_rows_add_all(struct reached_rows *rows);

/* Writes the operations of all frames, as they are now: a frame can get its own long after it was reached. */
void reached_rows_write_operations(struct reached_rows *rows, struct compressor *compressor);

/* All the strings that have been reached. */
const byte_vec *reached_rows_strings(struct reached_rows *rows);

/* Writes the methods, caveats and frames that were reached since the last call. The strings are left to the caller:
 * they are one value, which cannot come in pieces. */
void reached_rows_write(struct reached_rows *rows, struct compressor *compressor);
