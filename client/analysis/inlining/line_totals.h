/* Self time by the source's own structure: by line, and by the innermost inlined method.
 *
 * These tables are not part of `struct analysis`, since the exports and `top` show none of them. */
#pragma once

#include "client/analysis/summary.h"

/* Rows by how sure their samples' places are. A key can be in both of the first two. Each is sorted, hottest first. */
struct graded_table {
	struct totals_table exact, approximate;
	struct totals_table all;
	struct map approximate_keys;
};

struct line_totals {
	struct graded_table lines;   /* key: method, file, line */
	struct graded_table methods; /* key: the innermost inlined method */
	bool has_inlining;
};

/* The first fills `exact` and `approximate`, and the second `all`. */
void line_totals_find(const struct summary *summary, struct line_totals *ret);
void line_totals_find_joined(const struct summary *summary, struct line_totals *ret);
void line_totals_clear(struct line_totals *totals);

/* Whether some samples of a row of table->all are approximate. */
bool graded_table_is_approximate(const struct graded_table *table, const struct totals_row *row);

/* Interpreted self time by the frame of each bytecode, hottest first: of one method, or with ASKED_FOR_METHODS of
 * those that --method asks for. */
#define ASKED_FOR_METHODS UINT32_MAX
void line_totals_find_interpreted(const struct summary *summary, uint32_t method, struct totals_table *ret);
