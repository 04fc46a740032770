/* Self time by the source's own structure: by line, and by the innermost inlined method.
 *
 * These tables are not part of `struct analysis`, since the exports and `top` show none of them. */
#pragma once

#include "client/analysis/summary.h"

/* Rows by how sure their samples' places are. A key can be in both. Each is sorted, hottest first. */
struct graded_table {
	struct totals_table exact, approximate;
};

struct line_totals {
	struct graded_table lines;   /* key: method, file, line */
	struct graded_table methods; /* key: the innermost inlined method */
	bool has_inlining;
};

void line_totals_find(const struct summary *summary, struct line_totals *ret);
void line_totals_clear(struct line_totals *totals);

/* The rows of a graded table with both grades joined, of which only those within --top are kept, hottest first. */
struct joined_table {
	VEC(struct joined_row {
		struct totals totals;
		struct totals_key key;
		bool is_approximate; /* some of its samples are */
	}) hottest;
	size_t row_count;
	struct totals sum; /* of all the rows */
};

struct hottest_lines {
	struct joined_table lines, methods;
	bool has_inlining;
};

void line_totals_find_hottest(const struct summary *summary, struct hottest_lines *ret);
void hottest_lines_clear(struct hottest_lines *hottest);

/* Interpreted self time by the frame of each bytecode, hottest first: of one method, or with ASKED_FOR_METHODS of
 * those that --method asks for. */
#define ASKED_FOR_METHODS UINT32_MAX
void line_totals_find_interpreted(const struct summary *summary, uint32_t method, struct totals_table *ret);
