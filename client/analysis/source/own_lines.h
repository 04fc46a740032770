/* The time of each line of the user's own code (own_code.h). Library code that was inlined is charged to the line that
 * used it. */
#pragma once

#include "client/analysis/call_tree.h"
#include "client/analysis/source/own_code.h"

/* The samples of a line, or of a group of lines. */
struct own_time {
	struct totals self;    /* it is the innermost own line of the instruction that ran */
	struct totals nearest; /* it is the innermost own line of the stack: self, and the library code that it calls */
	struct totals total;   /* it is anywhere in the stack. A sample counts once, however deep the recursion */
	bool is_approximate;   /* some of the samples are in code whose lines are approximate */
};

typedef VEC(struct own_time) own_time_vec;

struct own_line {
	uint32_t method, line;
	const struct source_place *place;
	uint32_t code; /* one that has this line */
	uint32_t file; /* string id */
	struct own_time time;
};

struct own_lines {
	VEC(struct own_line) lines; /* one for each method, file and line; the most self time first */
	struct totals self;         /* the samples in own lines */
	struct totals called;       /* those in other code that an own line called */
	struct totals_table strays; /* key: origin. The rest, which have no own line in their stack; hottest first */

	const struct call_tree *tree;
	struct own_code *own;
	struct map index; /* place, method and line -> 1 + index in `lines` */
};

/* The tree and `own` must outlive the result. */
void own_lines_find(const struct call_tree *tree, struct own_code *own, struct own_lines *ret);
void own_lines_clear(struct own_lines *lines);

/* A way to group lines: lines.items[i] belongs to ret->items[groups[i]]. */
struct own_grouping {
	const uint32_t *groups;
	own_time_vec *ret;
};

/* By function and by line of text. One walk of the call tree serves both. */
#define OWN_GROUPINGS 2

/* Adds up lines in groups. Their totals cannot simply be summed, since one stack may hold several lines of a group. */
void own_lines_group(const struct own_lines *lines, const struct own_grouping groupings[OWN_GROUPINGS]);

/* Orders the hotter first: by `nearest`, so that a line comes before those that only lead to it. */
int own_time_compare(const struct own_time *a, const struct own_time *b);
