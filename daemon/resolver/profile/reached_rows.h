/* The strings, methods and inline frames that a profile refers to. The catalog has many more, such as the lines of cold
 * code, so the writer numbers each row anew when it first refers to it, and writes only those. */
#pragma once

#include "daemon/resolver/profile/catalog.h"

struct reached_rows {
	const struct catalog *catalog;
	u32_vec string_ids, method_ids, frame_ids; /* the new id for each of the catalog's; 0 if it has none yet */

	/* The tables to write, which hold new ids. */
	byte_vec strings; /* each ends with a NUL */
	uint32_t string_count;
	VEC(struct string_pair) methods;
	VEC(struct inline_frame) frames;
};

void reached_rows_init(struct reached_rows *rows, const struct catalog *catalog);
void reached_rows_clear(struct reached_rows *rows);

/* Each of these takes an id of the catalog, and gives the profile's. 0 stays 0. */
uint32_t reached_string(struct reached_rows *rows, uint32_t id);
uint32_t reached_method(struct reached_rows *rows, uint32_t id);
uint32_t reached_frame(struct reached_rows *rows, uint32_t id);

/* Reaches every row. If none was reached before, all keep their ids. */
void reached_rows_add_all(struct reached_rows *rows);
