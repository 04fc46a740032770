/* The loops of a graph and how they nest: Havlak's loop nesting forest, found in almost linear time as in Ramalingam's
 * "Identifying loops in almost linear time".
 *
 * A loop is a strongly connected set of nodes. Its header is the one that a depth-first search reaches first, and its
 * inner loops are the loops that remain without the header. Where every loop has one entry, these are the natural
 * loops, with those that share a header taken as one. */
#pragma once

#include "client/analysis/code/graph.h"

struct forest_loop {
	uint32_t header;
	uint32_t parent;     /* the loop around it, which comes later in the forest, or NO_NODE */
	bool has_side_entry; /* it can be entered other than at its header: it is irreducible */
};

struct loop_forest {
	VEC(struct forest_loop) loops;
	uint32_t *innermost; /* for each node, its innermost loop, or NO_NODE */
};

/* The search starts at node 0, and then at each node in turn that it has not reached. What a later start leads into an
 * earlier one's loop, as an exception handler does, is no side entry. */
void loop_forest_make(const struct graph *graph, struct loop_forest *ret);
void loop_forest_clear(struct loop_forest *forest);
