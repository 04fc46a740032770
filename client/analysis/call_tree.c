#include "client/analysis/call_tree.h"

/* Adds the node of a stack, and those of its callers that are not in the tree yet. */
static void add_path(struct call_tree *tree, uint32_t id)
{
	while (id != 0 && !tree->nodes[id].is_in_tree) {
		struct profile_stack stack = profile_stack(tree->profile, id);
		struct call_node *node = &tree->nodes[id], *parent = &tree->nodes[stack.parent];
		node->is_in_tree = true;
		node->location = stack.location;
		node->frame = profile_location(tree->profile, stack.location).frame;
		node->method = profile_code_at(tree->profile, stack.location)->method;
		node->parent = stack.parent;
		node->next_sibling = parent->first_child;
		parent->first_child = id;
		id = stack.parent;
	}
}

static void add_weights(const struct call_tree *tree, struct call_weight *to, const struct call_weight *from)
{
	for (size_t event = 0; event < tree->profile->event_count; event++) {
		to[event].samples += from[event].samples;
		to[event].weight += from[event].weight;
	}
}

static void mark_if_approximate(struct call_tree *tree, uint32_t id)
{
	struct call_node *node = &tree->nodes[id];
	node->is_approximate = profile_code_at(tree->profile, node->location)->has_approximate_lines &&
			       profile_location(tree->profile, node->location).frame != 0;
}

/* The instruction that a sample interrupted is its innermost frame's or, after a fault, the one below the kernel. */
static void add_sampled(struct call_tree *tree, uint32_t id)
{
	struct call_node *node = &tree->nodes[id];
	uint32_t code = profile_location(tree->profile, node->location).code;
	vec_add(&tree->sampled_nodes, id);
	node->next_sampled = tree->first_sampled[code];
	tree->first_sampled[code] = id;
	bool is_kernel = streq(profile_string(tree->profile, profile_code(tree->profile, code)->origin), "[kernel]");
	mark_if_approximate(tree, is_kernel && node->parent ? node->parent : id);
}

void call_tree_make(const struct summary *summary, struct call_tree *ret)
{
	const struct profile *profile = summary->profile;
	size_t node_count = MAX(profile->stack_count, 1);
	*ret = (struct call_tree){ .profile = profile,
				   .nodes = xcalloc(node_count, sizeof(*ret->nodes)),
				   .self = xcalloc(node_count * profile->event_count, sizeof(*ret->self)),
				   .total = xcalloc(node_count * profile->event_count, sizeof(*ret->total)),
				   .first_sampled = xcalloc(profile->codes.count, sizeof(*ret->first_sampled)) };
	vec_foreach(stack, &summary->sampled_stacks) {
		uint32_t id = *stack;
		add_path(ret, id);
		add_sampled(ret, id);
		struct call_weight *self = call_tree_self(ret, id);
		for (size_t event = 0; event < profile->event_count; event++)
			self[event] = (struct call_weight){ totals_array_samples(&summary->stack_totals, id, event),
							    totals_array_weight(&summary->stack_totals, id, event) };
		add_weights(ret, call_tree_total(ret, id), self);
	}
	/* A child has a higher id than its parent, so its total is complete by the time that it is passed up. */
	for (uint32_t id = (uint32_t)node_count - 1; id > 0; id--)
		if (ret->nodes[id].is_in_tree)
			add_weights(ret, call_tree_total(ret, ret->nodes[id].parent), call_tree_total(ret, id));
}

void call_tree_clear(struct call_tree *tree)
{
	free(tree->nodes);
	free(tree->self);
	free(tree->total);
	free(tree->first_sampled);
	vec_free(&tree->sampled_nodes);
}

void call_tree_expand(const struct call_tree *tree, uint32_t node, call_frame_vec *frames)
{
	const struct call_node *at = &tree->nodes[node];
	for (uint32_t id = at->frame;;) {
		struct profile_frame frame = profile_frame(tree->profile, id);
		bool is_inlined = frame.parent != 0;
		/* The outermost frame is named after the code, which has a name even where there are no lines. */
		vec_add(frames, { is_inlined ? frame.method : at->method, frame.file, frame.line, at->location, node,
				  id, is_inlined, at->is_approximate });
		if (!is_inlined)
			return;
		id = frame.parent;
	}
}

void call_tree_path(const struct call_tree *tree, uint32_t node, call_frame_vec *frames)
{
	for (frames->count = 0; node != 0; node = tree->nodes[node].parent)
		call_tree_expand(tree, node, frames);
}

struct walk {
	const struct call_tree *tree;
	const struct call_visitor *visitor;
	void *context;
	call_frame_vec path; /* the frames of the nodes that have been entered and not yet left */
	call_frame_vec run;  /* those of the node that is being entered */
};

static void enter_node(struct walk *walk, uint32_t node)
{
	walk->run.count = 0;
	call_tree_expand(walk->tree, node, &walk->run);
	for (size_t i = walk->run.count; i-- > 0;) {
		vec_append(&walk->path, &walk->run.items[i], 1);
		walk->visitor->enter(walk->context, &walk->path, call_tree_total(walk->tree, node),
				     i == 0 ? call_tree_self(walk->tree, node) : NULL);
	}
}

/* A node's frames end with its only one that is not inlined. */
static void leave_node(struct walk *walk)
{
	do
		walk->visitor->leave(walk->context, &walk->path);
	while (walk->path.items[--walk->path.count].is_inlined);
}

void call_tree_walk(const struct call_tree *tree, const struct call_visitor *visitor, void *context)
{
	struct walk walk = { tree, visitor, context };
	for (uint32_t next = tree->nodes[0].first_child; next != 0;) {
		uint32_t node = next;
		enter_node(&walk, node);
		next = tree->nodes[node].first_child;
		/* From a leaf, climb until a node has a sibling that is still to be visited. */
		for (; next == 0 && node != 0; node = tree->nodes[node].parent) {
			leave_node(&walk);
			next = tree->nodes[node].next_sibling;
		}
	}
	vec_free(&walk.path);
	vec_free(&walk.run);
}

struct method_totals {
	size_t event_count;
	struct totals_table *table;
	uint32_t *on_path;       /* for each method, how many frames of the walk's path are its */
	const bool *is_left_out; /* for each node; or NULL */
};

static bool counts_last_frame(const struct method_totals *methods, const call_frame_vec *path)
{
	return !methods->is_left_out || !methods->is_left_out[path->items[path->count - 1].node];
}

/* A recursive method must count once for each sample, so only its outermost frame adds the subtree's weight. */
static void enter_method(void *context, const call_frame_vec *path, const struct call_weight *total,
			 const struct call_weight *self)
{
	struct method_totals *methods = context;
	uint32_t method = path->items[path->count - 1].method;
	if (!counts_last_frame(methods, path) || methods->on_path[method]++ > 0)
		return;
	struct totals *totals = totals_table_at(methods->table, method, 0, 0);
	for (size_t event = 0; event < methods->event_count; event++) {
		totals->samples[event] += total[event].samples;
		totals->weight[event] += total[event].weight;
	}
}

static void leave_method(void *context, const call_frame_vec *path)
{
	struct method_totals *methods = context;
	if (counts_last_frame(methods, path))
		methods->on_path[path->items[path->count - 1].method]--;
}

void call_tree_method_totals_without(const struct call_tree *tree, const bool *is_left_out, struct totals_table *ret)
{
	_cleanup_free_ uint32_t *on_path = xcalloc(tree->profile->method_names.count, sizeof(*on_path));
	struct method_totals methods = { tree->profile->event_count, ret, on_path, is_left_out };
	call_tree_walk(tree, &(struct call_visitor){ enter_method, leave_method }, &methods);
	totals_table_sort(ret);
}

void call_tree_method_totals(const struct call_tree *tree, struct totals_table *ret)
{
	call_tree_method_totals_without(tree, NULL, ret);
}

bool *call_tree_approximate_methods(const struct call_tree *tree)
{
	bool *is_approximate = xcalloc(tree->profile->method_names.count, sizeof(*is_approximate));
	_cleanup_vec_ call_frame_vec frames = { 0 };
	for (uint32_t id = 1; id < tree->profile->stack_count; id++) {
		frames.count = 0;
		if (tree->nodes[id].is_approximate)
			call_tree_expand(tree, id, &frames);
		vec_foreach(frame, &frames)
			is_approximate[frame->method] |= frame->is_inlined;
	}
	return is_approximate;
}
