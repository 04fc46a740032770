/* The words of an aligned listing, before they are laid out, so that every format says the same. The caller frees each
 * text. A row must have an instruction on the side that is asked for. */
#pragma once

#include "client/analysis/alignment/alignment.h"
#include "client/analysis/names/short_names.h"

/* Writes a cost in the diff's unit, such as "12.3 ms". The caller frees the result. */
struct cost_writer {
	char *(*write)(const void *context, double cost);
	const void *context;
};

struct aligned_words {
	const struct alignment *alignment;
	struct cost_writer costs;
	struct short_names *names; /* only aligned_instruction_text() needs them */
};

/* What an instruction's line starts with, such as '+' if it was added. */
static inline char aligned_mark(const struct aligned_row *row, int side)
{
	if (row->change == ALIGNED_UNKNOWN)
		return '?';
	if (row->change == ALIGNED_SAME)
		return row->is_renamed ? '~' : ' ';
	return (row->change == ALIGNED_CHANGED ? "<>" : "-+")[side];
}

/* The cost, or the share if no cost is known; "" without samples. */
char *aligned_cost_text(const struct aligned_words *words, double share, double cost);

/* "total 1.20 ms from this call", or NULL. */
char *aligned_call_text(const struct aligned_words *words, const struct version_instruction *item);

/* An instruction with an offset or a name in place of the address that it jumps to or calls. */
char *aligned_instruction_text(const struct aligned_words *words, const struct aligned_row *row, int side);

/* The loop that an instruction heads, what its operands refer to, and what it costs as a call; or "".
 * `is_for_both` says that the row's earlier instruction is not shown, so that what its call cost is given too. */
char *aligned_comment_text(const struct aligned_words *words, const struct aligned_row *row, int side,
			   bool is_for_both);

/* "Sum.java:12", after "~" if it is approximate; or NULL. */
char *aligned_place_text(const struct aligned_words *words, const struct aligned_row *row, int side);

struct aligned_finding {
	char *text;
	bool has_names; /* a target's */
};

typedef VEC(struct aligned_finding) aligned_finding_vec;

/* The sentences above a listing: one on each version, what changed in the loop, the counts of rows, and caveats. */
aligned_finding_vec aligned_findings_make(const struct aligned_words *words);
void aligned_findings_clear(aligned_finding_vec *findings);
