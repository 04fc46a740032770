/* The call trees of all the runs of a diff as one, for a differential flame graph. A node is a path of function keys
 * from the root, so a call is the same node whether or not it was inlined. Runs that were disturbed are left out. */
#pragma once

#include "client/analysis/diff/diff.h"

/* A frame that has less than this part of the two sides' totals together is left out, since no zoom that a reader would
 * try makes it worth seeing. Its samples stay in its caller's total. */
#define MERGED_TREE_LEAST_PART 0.0001

struct merged_node {
	uint32_t parent;        /* 0 for the root, which is node 0 */
	bool is_approximate;    /* some of its samples have it only as an approximate inlined frame */
	bool is_ever_called[2]; /* on a side that has samples of it and lacks this, it is always inlined */
};

struct merged_tree {
	VEC(struct merged_node) nodes; /* each after its parent */
	/* For each node, its samples with those of its callees. The root has no name, and lacks the part of the cost
	 * that was not sampled. */
	change_vec totals;
	bool is_incomplete; /* the runs have too many different stacks, so some frames that are not small are missing */
};

/* Whether every run that counts has stacks. Without them there is no tree to make. */
bool merged_tree_has_stacks(const struct diff *diff);

/* The diff must outlive the result. */
void merged_tree_make(const struct diff *diff, struct merged_tree *ret);
void merged_tree_clear(struct merged_tree *tree);
