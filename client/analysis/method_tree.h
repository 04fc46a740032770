/* Call trees by method, for one event: from the roots, or from one method down to its callees or up to its callers.
 * call_tree.h has a node for each call instruction. Here all the calls from one method to another are one node, inlined
 * or not.
 *
 * Recursion is folded: a call of a method that is already on the path leads back to that method's node. So the stack
 * "main, a, b, a, c" passes b, and ends in the node "main, a, c". Every edge is then a call that was made, and a sample
 * counts once in the total of each node that it passes.
 *
 * These trees are not part of `struct analysis`, since most reports show none. */
#pragma once

#include "client/analysis/call_tree.h"
#include "client/analysis/names/short_names.h"

/* Inlining could multiply a crafted profile's stacks by MAX_INLINE_DEPTH. This many nodes take about 600 MB. */
#define MAX_METHOD_NODES (4U << 20)

/* Links are indices of nodes, and 0 ends a list. */
struct method_node {
	uint32_t method;
	uint32_t parent, first_child, next_sibling; /* siblings are sorted, hottest first */
	struct call_weight self;                    /* in a tree of callers, the stacks that begin here */
	struct call_weight total;
	struct call_weight
		net; /* its self plus its children's net: the total, less what recursion took back above it */
	bool is_ever_inlined, is_ever_called;
	bool is_approximate; /* some of its samples have it only as an approximate inlined frame */
	bool is_recursive;   /* calls lead back to this node */
};

struct method_tree {
	VEC(struct method_node) nodes; /* node 0 has no method; its children are the roots, or the one method */
	bool is_incomplete;            /* it reached MAX_METHOD_NODES, so some samples are in a total but in no child */
};

void method_tree_from_roots(const struct call_tree *calls, size_t event, struct method_tree *ret);
void method_tree_of_callees(const struct call_tree *calls, size_t event, uint32_t method, struct method_tree *ret);
void method_tree_of_callers(const struct call_tree *calls, size_t event, uint32_t method, struct method_tree *ret);
void method_tree_clear(struct method_tree *tree);

/* Appends those of `method_totals` that the view's pattern asks for, by their whole or their short name. The hottest
 * comes first, but one that has the pattern as its name comes before it. */
void method_tree_find_methods(const struct summary *summary, const struct totals_table *method_totals,
			      struct short_names *names, u32_vec *ret);

/* A node that is left after pruning. */
struct method_row {
	const struct method_node *node;
	uint32_t depth;            /* 0 for the node at which the rows begin */
	struct call_weight pruned; /* the part of its net weight that is neither its self nor in a row below */
	struct call_weight folded; /* its total less its net weight */
	bool is_first, is_last;    /* among the rows of its siblings */
};

typedef VEC(struct method_row) method_row_vec;

/* Lists, depth first from `top`, the nodes whose total is more than `threshold` of top's total, from 0 to 1.
 * The first `least_children` of top's own children are listed in any case. */
void method_tree_prune(const struct method_tree *tree, uint32_t top, double threshold, uint64_t least_children,
		       method_row_vec *ret);
