/* The samples of loops together with those of the functions that they call, from a profile's stacks. */
#pragma once

#include "client/analysis/summary.h"

/* A run of code that belongs to one loop, and to none of the loops inside that one. Loops are numbered from 1. */
struct loop_span {
	uint32_t code, start, end, loop;
};

struct loop_layout {
	VEC(struct loop_span) spans; /* by code and start */
	u32_vec outer;               /* for each loop from 1, the one around it, or 0 */
};

void loop_layout_clear(struct loop_layout *loops);

/* The innermost loop that a location is in, or 0. */
uint32_t loop_layout_at(const struct loop_layout *loops, struct profile_location at);

/* For each loop from 1, the samples whose stacks pass through it. Each counts once, however often a recursion passes.
 * The caller frees the array. */
struct totals *loop_totals_add_up(const struct loop_layout *loops, const struct summary *summary);
