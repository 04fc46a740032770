/* The top-down call tree of the samples that a view selects, with self and total weights.
 *
 * A node is one physical frame, and expands to a run of call frames: one for each method inlined at its location, and
 * one for the method that they were compiled into. All of a run have the node's total weight, and the innermost has its
 * self weight. Runs are expanded when they are read, since storing them would let a crafted profile multiply the
 * tree's memory by MAX_INLINE_DEPTH.
 *
 * A JVM always records the inline frames of a call. So in code whose lines are approximate, a caller's frames are still
 * exact, and only those of an instruction that was interrupted are not. */
#pragma once

#include "client/analysis/summary.h"

/* A frame as the source code has it, whether or not the compiler inlined it. */
struct call_frame {
	uint32_t method;
	uint32_t file, line; /* a string id and a line number; 0 if unknown */
	uint32_t location;
	uint32_t node;
	uint32_t frame;      /* the profile's inline frame, or 0 */
	bool is_inlined;     /* in its caller */
	bool is_approximate; /* its line is, and if it is inlined, so is its being there */
};

typedef VEC(struct call_frame) call_frame_vec;

struct call_weight {
	uint64_t samples, weight;
};

/* Links are node ids, and 0 ends a list. */
struct call_node {
	uint32_t location;
	uint32_t frame, method; /* the location's inline frame and its code's method, which every walk needs */
	uint32_t parent, first_child, next_sibling;
	uint32_t next_sampled; /* the next node of the same code in which samples end */
	bool is_in_tree;       /* false for a stack that no selected sample passes through */
	bool is_approximate;   /* its inline frames are only the nearest that the compiler recorded */
};

struct call_tree {
	const struct profile *profile;
	struct call_node *nodes; /* a node's id is that of its stack in the profile; 0 is the root, and has no frame */
	struct call_weight *self, *total; /* profile->event_count of each for every node */
	u32_vec sampled_nodes;            /* the nodes in which samples end, in the order of the profile's counts */
	uint32_t *first_sampled;          /* for each code, the start of its list through next_sampled */
};

void call_tree_make(const struct summary *summary, struct call_tree *ret);
void call_tree_clear(struct call_tree *tree);

/* The samples that end in a node, indexed by event. */
static inline struct call_weight *call_tree_self(const struct call_tree *tree, uint32_t node)
{
	return tree->self + node * tree->profile->event_count;
}

/* The samples that end in a node or below it, indexed by event. */
static inline struct call_weight *call_tree_total(const struct call_tree *tree, uint32_t node)
{
	return tree->total + node * tree->profile->event_count;
}

/* Appends the call frames of one node, innermost first. */
void call_tree_expand(const struct call_tree *tree, uint32_t node, call_frame_vec *frames);

/* Replaces *frames with the call frames from a node up to the root, innermost first. */
void call_tree_path(const struct call_tree *tree, uint32_t node, call_frame_vec *frames);

/* What a walk calls for each call frame. The last of `path` is that frame, and its callers come before it. */
struct call_visitor {
	/* `self` is NULL if another frame of the node is inlined in this one. Both weights are indexed by event. */
	void (*enter)(void *context, const call_frame_vec *path, const struct call_weight *total,
		      const struct call_weight *self);
	void (*leave)(void *context, const call_frame_vec *path);
};

/* Visits every call frame of the tree once, depth first. */
void call_tree_walk(const struct call_tree *tree, const struct call_visitor *visitor, void *context);

/* For each method, the samples that have it anywhere in their stack, hottest first. */
void call_tree_method_totals(const struct call_tree *tree, struct totals_table *ret);

/* Like call_tree_method_totals(), as if the stacks lacked the nodes for which is_left_out[] holds. */
void call_tree_method_totals_without(const struct call_tree *tree, const bool *is_left_out, struct totals_table *ret);

/* For each method, whether some sample has it as an approximate inlined frame. The caller frees the result. */
bool *call_tree_approximate_methods(const struct call_tree *tree);

/* What goes before a frame's name where no line is shown: "~" if it may not have been on the stack, or "". */
static inline const char *call_frame_doubt(const struct call_frame *frame)
{
	return frame->is_approximate && frame->is_inlined ? "~" : "";
}
