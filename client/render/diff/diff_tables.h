/* The tables and warnings of a diff, worded but not yet laid out, so that every format says the same. */
#pragma once

#include "client/analysis/diff/diff.h"
#include "client/analysis/names/short_names.h"
#include "client/render/diff/aligned_listing.h"

#define MAX_FIGURES 4

struct diff_row {
	char *name;
	bool is_name_untrusted;     /* it is a target's text, and not ours */
	char *figures[MAX_FIGURES]; /* NULL for a blank */
	const char *word;           /* "more", "less", "noise"... or "" */
	enum verdict tone;
	/* A note on inlining reads NOTE NOTE_METHOD NOTE_END, of which the second is a target's text. Or all are NULL.
	 */
	const char *note, *note_method;
	char *note_end;
	/* What the figures are of: the first in the totals, and the second in other rows that do not sum up several. */
	const struct ratio *ratio;
	const struct change *change;
};

struct diff_table {
	const char *title;
	const char *headers[MAX_FIGURES]; /* NULL after the last */
	VEC(struct diff_row) rows;        /* empty if the table has nothing to say */
};

enum diff_table_kind {
	TABLE_TOTALS, /* the cost, CPU time, wall time and counters */
	TABLE_METHODS,
	TABLE_SOURCES, /* only if no few methods account for the change */
	TABLE_OWN_LINES,
	TABLE_LINES,
	TABLE_COUNT,
};

/* A table of changes lists at most `top`, and sums up the others. The rows borrow from `diff` and `names`. */
void diff_tables_make(const struct diff *diff, struct short_names *names, size_t top,
		      struct diff_table ret[TABLE_COUNT]);
/* For the page, which has room for every table, and for rows that did not change. */
void diff_tables_make_all(const struct diff *diff, struct short_names *names, size_t top,
			  struct diff_table ret[TABLE_COUNT]);
void diff_tables_clear(struct diff_table tables[TABLE_COUNT]);

/* Whether most of a real change lies in methods that are each within their noise, as in a compiler or a JVM's start. */
bool diff_is_diffuse(const struct diff *diff);

/* The figures, the word and the tone of a change, in a row that has no name. */
struct diff_row diff_row_of(const struct cost *cost, const struct change *change);
void diff_row_clear(struct diff_row *row);

/* "5 runs, 3012 samples". The caller frees it. */
char *diff_side_size(const struct diff *diff, int side);

/* For a side's warning: "before" or "after"; "both" if the other side has it word for word; and NULL for the second of
 * those, which is not to be shown. */
const char *diff_warning_side(const struct diff *diff, int side, const struct report_warning *warning);

/* Writes the costs of instructions as the tables write those of methods. */
struct cost_writer diff_cost_writer(const struct diff *diff);

extern const char *const diff_side_names[2];
