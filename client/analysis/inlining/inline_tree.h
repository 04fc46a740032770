/* The inline tree of one compilation: each call that the compiler inlined and that left an instruction, with its
 * samples. The samples of methods that were really called are not in it. */
#pragma once

#include "client/analysis/summary.h"

struct inline_row {
	uint32_t method;
	uint32_t call;        /* the inline frame of the line that calls it; 0 in the first row */
	uint32_t depth;       /* 0 in the first row, which is the compiled method */
	uint32_t descendants; /* how many of the following rows are inlined in this one */
	uint32_t bytes;       /* of its own instructions */
	bool is_last;         /* among its siblings */
	struct totals self, total;
};

typedef VEC(struct inline_row) inline_row_vec;

/* Fills an empty *ret, depth first, with the hotter of two siblings first. */
void inline_tree_make(const struct summary *summary, uint32_t code, inline_row_vec *ret);
