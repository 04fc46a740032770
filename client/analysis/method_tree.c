#include "client/analysis/method_tree.h"

/* What a push changed, so that a pop can restore it. A push that folds shortens the path, and the pushes after it
 * overwrite the part that was cut off. */
struct push {
	uint32_t node; /* the node that it led to; 0 if it had no samples of the event, or the tree was full */
	uint32_t method;
	uint32_t old_length, old_slot, old_position;
};

/* Grows a tree from frames that are pushed and popped as a stack. Each takes constant time, at any depth. */
struct builder {
	const struct profile *profile;
	size_t event;
	struct method_tree *tree;
	struct map children; /* parent, method -> node */
	u32_vec path;        /* the folded path is the first `length` of these nodes, and begins with node 0 */
	uint32_t length;
	uint32_t *positions; /* for each method, where in `path` it was last put */
	u32_vec visits;      /* for each node, how many of `pushes` led to it */
	VEC(struct push) pushes;

	/* For the trees of one method. */
	uint32_t method;
	VEC(struct call_weight)
	activations; /* for each of its frames on the walk's path: the samples below no later one */
};

static void add_weight(struct call_weight *to, struct call_weight from)
{
	to->samples += from.samples;
	to->weight += from.weight;
}

static void subtract_weight(struct call_weight *from, struct call_weight part)
{
	from->samples -= part.samples;
	from->weight -= part.weight;
}

/* Whether a method is on the folded path. A name such as "[unknown]" stands for any code, so to meet it twice is no
 * sign of recursion. */
static bool is_recursion(const struct builder *builder, uint32_t method)
{
	uint32_t position = builder->positions[method];
	if (position == 0 || position >= builder->length)
		return false;
	if (builder->tree->nodes.items[builder->path.items[position]].method != method)
		return false;
	return method == builder->method || profile_method(builder->profile, method)[0] != '[';
}

/* The child of the path's last node, which is added if it is new. Returns 0 if the tree is full. */
static uint32_t child_for(struct builder *builder, uint32_t method)
{
	struct method_tree *tree = builder->tree;
	uint32_t parent = builder->path.items[builder->length - 1];
	uint32_t child = (uint32_t)map_get(&builder->children, parent, method);
	if (child)
		return child;
	if (tree->nodes.count == MAX_METHOD_NODES) {
		tree->is_incomplete = true;
		return 0;
	}
	child = (uint32_t)tree->nodes.count;
	vec_add(&tree->nodes, { .method = method, .parent = parent });
	vec_add(&builder->visits, 0);
	map_put(&builder->children, parent, method, child);
	return child;
}

/* Moves the path on to a method, and returns its node, or 0 if the tree is full. */
static uint32_t follow_call(struct builder *builder, uint32_t method)
{
	if (is_recursion(builder, method)) {
		builder->length = builder->positions[method] + 1;
		uint32_t node = builder->path.items[builder->length - 1];
		builder->tree->nodes.items[node].is_recursive = true;
		return node;
	}
	uint32_t child = child_for(builder, method);
	if (child) {
		builder->positions[method] = builder->length;
		builder->path.items[builder->length++] = child;
	}
	return child;
}

static bool has_left_tree(const struct builder *builder)
{
	return builder->pushes.count > 0 && builder->pushes.items[builder->pushes.count - 1].node == 0;
}

static void push_frame(struct builder *builder, const struct call_frame *frame, struct call_weight total)
{
	if (builder->path.count == builder->length)
		vec_add(&builder->path, 0);
	struct push push = { .method = frame->method,
			     .old_length = builder->length,
			     .old_slot = builder->path.items[builder->length],
			     .old_position = builder->positions[frame->method] };
	if (total.samples > 0 && !has_left_tree(builder))
		push.node = follow_call(builder, frame->method);
	vec_append(&builder->pushes, &push, 1);
	if (push.node == 0)
		return;

	struct method_node *node = &builder->tree->nodes.items[push.node];
	node->is_ever_inlined |= frame->is_inlined;
	node->is_approximate |= frame->is_inlined && frame->is_approximate;
	node->is_ever_called |= !frame->is_inlined;
	if (builder->visits.items[push.node]++ == 0)
		add_weight(&node->total, total);
}

static void pop_frame(struct builder *builder)
{
	struct push push = builder->pushes.items[--builder->pushes.count];
	builder->length = push.old_length;
	builder->path.items[push.old_length] = push.old_slot;
	builder->positions[push.method] = push.old_position;
	if (push.node)
		builder->visits.items[push.node]--;
}

/* Counts the samples whose stack is the frames that have been pushed. */
static void end_stack(struct builder *builder, struct call_weight weight)
{
	struct method_node *node = &builder->tree->nodes.items[builder->path.items[builder->length - 1]];
	add_weight(&node->net, weight);
	if (!has_left_tree(builder))
		add_weight(&node->self, weight);
}

static const struct call_frame *last_frame(const call_frame_vec *path)
{
	return &path->items[path->count - 1];
}

static void enter_any(void *context, const call_frame_vec *path, const struct call_weight *total,
		      const struct call_weight *self)
{
	struct builder *builder = context;
	push_frame(builder, last_frame(path), total[builder->event]);
	if (self)
		end_stack(builder, self[builder->event]);
}

static void leave_any(void *context, const call_frame_vec *path)
{
	pop_frame(context);
}

static void enter_callee(void *context, const call_frame_vec *path, const struct call_weight *total,
			 const struct call_weight *self)
{
	struct builder *builder = context;
	if (builder->pushes.count > 0 || last_frame(path)->method == builder->method)
		enter_any(builder, path, total, self);
}

static void leave_callee(void *context, const call_frame_vec *path)
{
	struct builder *builder = context;
	if (builder->pushes.count > 0)
		pop_frame(builder);
}

/* A sample's callers are those of the method's innermost frame, so a frame takes its samples from the one before. */
static void enter_caller(void *context, const call_frame_vec *path, const struct call_weight *total,
			 const struct call_weight *self)
{
	struct builder *builder = context;
	if (last_frame(path)->method != builder->method)
		return;
	if (builder->activations.count > 0)
		subtract_weight(&builder->activations.items[builder->activations.count - 1], total[builder->event]);
	vec_append(&builder->activations, &total[builder->event], 1);
}

static void leave_caller(void *context, const call_frame_vec *path)
{
	struct builder *builder = context;
	if (last_frame(path)->method != builder->method)
		return;
	struct call_weight weight = builder->activations.items[--builder->activations.count];
	if (weight.samples == 0)
		return;
	for (size_t i = path->count; i-- > 0;)
		push_frame(builder, &path->items[i], weight);
	end_stack(builder, weight);
	while (builder->pushes.count > 0)
		pop_frame(builder);
}

struct sibling {
	uint64_t total;
	uint32_t method, node;
};

static int compare_coldest_first(const void *a, const void *b)
{
	const struct sibling *x = a, *y = b;
	if (x->total != y->total)
		return COMPARE(x->total, y->total);
	return COMPARE(y->method, x->method);
}

/* A child has a higher index than its parent, so its net weight is complete by the time that it is passed up. */
static void add_up(struct method_tree *tree)
{
	struct method_node *nodes = tree->nodes.items;
	for (size_t id = tree->nodes.count - 1; id > 0; id--) {
		struct method_node *parent = &nodes[nodes[id].parent];
		add_weight(&parent->net, nodes[id].net);
		nodes[id].next_sibling = parent->first_child;
		parent->first_child = (uint32_t)id;
	}
	nodes[0].total = nodes[0].net;
}

static void sort_children(struct method_tree *tree)
{
	struct method_node *nodes = tree->nodes.items;
	_cleanup_vec_ VEC(struct sibling) siblings = { 0 };
	vec_foreach(parent, &tree->nodes) {
		siblings.count = 0;
		for (uint32_t id = parent->first_child; id != 0; id = nodes[id].next_sibling)
			vec_add(&siblings, { nodes[id].total.weight, nodes[id].method, id });
		vec_sort(&siblings, compare_coldest_first);
		parent->first_child = 0;
		vec_foreach(sibling, &siblings) {
			nodes[sibling->node].next_sibling = parent->first_child;
			parent->first_child = sibling->node;
		}
	}
}

static void build(const struct call_tree *calls, size_t event, uint32_t method, struct call_visitor visitor,
		  struct method_tree *ret)
{
	*ret = (struct method_tree){ 0 };
	_cleanup_free_ uint32_t *positions = xcalloc(calls->profile->method_names.count, sizeof(*positions));
	struct builder builder = { calls->profile, event, ret, .length = 1, .positions = positions, .method = method };
	vec_add(&ret->nodes, { 0 });
	vec_add(&builder.visits, 0);
	vec_add(&builder.path, 0);
	call_tree_walk(calls, &visitor, &builder);
	map_clear(&builder.children);
	vec_free(&builder.path);
	vec_free(&builder.visits);
	vec_free(&builder.pushes);
	vec_free(&builder.activations);
	add_up(ret);
	sort_children(ret);
}

void method_tree_from_roots(const struct call_tree *calls, size_t event, struct method_tree *ret)
{
	build(calls, event, 0, (struct call_visitor){ enter_any, leave_any }, ret);
}

void method_tree_of_callees(const struct call_tree *calls, size_t event, uint32_t method, struct method_tree *ret)
{
	build(calls, event, method, (struct call_visitor){ enter_callee, leave_callee }, ret);
}

void method_tree_of_callers(const struct call_tree *calls, size_t event, uint32_t method, struct method_tree *ret)
{
	build(calls, event, method, (struct call_visitor){ enter_caller, leave_caller }, ret);
}

void method_tree_clear(struct method_tree *tree)
{
	vec_free(&tree->nodes);
}

void method_tree_find_methods(const struct summary *summary, const struct totals_table *method_totals,
			      struct short_names *names, u32_vec *ret)
{
	const struct view *view = summary->view;
	_cleanup_vec_ u32_vec others = { 0 };
	vec_foreach(row, &method_totals->rows) {
		const char *name = profile_method(summary->profile, row->key[0]);
		const char *short_name = short_names_get(names, name);
		if (streq(name, view->method_pattern) || streq(short_name, view->method_pattern))
			vec_add(ret, row->key[0]);
		else if (summary_matches_method(summary, row->key[0]))
			vec_add(&others, row->key[0]);
	}
	vec_append(ret, others.items, others.count);
}

void method_tree_prune(const struct method_tree *tree, uint32_t top, double threshold, uint64_t least_children,
		       method_row_vec *ret)
{
	const struct method_node *nodes = tree->nodes.items;
	double most_pruned = threshold * (double)nodes[top].total.weight;
	_cleanup_vec_ method_row_vec pending = { 0 }, children = { 0 };
	vec_add(&pending, { &nodes[top], .is_first = true, .is_last = true });
	while (pending.count > 0) {
		struct method_row row = pending.items[--pending.count];
		row.folded = row.node->total;
		subtract_weight(&row.folded, row.node->net);
		row.pruned = row.node->net;
		subtract_weight(&row.pruned, row.node->self);
		children.count = 0;
		for (uint32_t id = row.node->first_child; id != 0; id = nodes[id].next_sibling) {
			bool is_kept_anyway = row.depth == 0 && children.count < least_children;
			if (!is_kept_anyway && (double)nodes[id].total.weight <= most_pruned)
				continue;
			subtract_weight(&row.pruned, nodes[id].net);
			vec_add(&children, { &nodes[id], row.depth + 1 });
		}
		vec_append(ret, &row, 1);
		for (size_t i = children.count; i-- > 0;) {
			children.items[i].is_first = i == 0;
			children.items[i].is_last = i == children.count - 1;
			vec_append(&pending, &children.items[i], 1);
		}
	}
}
