#include "client/analysis/diff/merged_tree.h"

/* Inlining could multiply a crafted profile's stacks by MAX_INLINE_DEPTH. Each part may bring a node, and this many of
 * both take about 500 MB. */
#define MAX_PARTS (4U << 20)
/* Only very deep stacks have this many frames that are not small. The tree then keeps just the larger ones. */
#define MAX_KEPT_NODES 50000

#define NOT_KEPT UINT32_MAX

struct draft_node {
	struct merged_node node;
	uint32_t key;
	uint32_t part; /* 1 + the index of its latest part */
	uint32_t kept; /* its index in the result, or NOT_KEPT */
	double size;   /* the sum of its two sides' mean costs, or shares */
};

struct merger {
	const struct diff *diff;
	VEC(struct draft_node) nodes;
	struct map children; /* parent, key -> node */
	change_part_vec parts;
	bool is_incomplete;

	/* The run that is being walked. */
	const struct diff_run *run;
	int side;
	double scale; /* from its weights to sizes */
	u32_vec path; /* the node of each frame from the root on; NOT_KEPT past the limit */
};

static void add_weight(struct merger *merger, uint32_t id, struct call_weight weight)
{
	struct draft_node *node = &merger->nodes.items[id];
	if (!node->part || merger->parts.items[node->part - 1].run != merger->run) {
		vec_add(&merger->parts, { merger->run, id });
		node->part = (uint32_t)merger->parts.count;
	}
	merger->parts.items[node->part - 1].weight.samples += weight.samples;
	merger->parts.items[node->part - 1].weight.weight += weight.weight;
	node->size += merger->scale * (double)weight.weight;
}

static void enter_frame(void *context, const call_frame_vec *path, const struct call_weight *total,
			const struct call_weight *self)
{
	struct merger *merger = context;
	const struct summary *summary = merger->run->analysis->summary;
	const struct call_frame *frame = &path->items[path->count - 1];
	uint32_t parent = merger->path.items[merger->path.count - 1];
	merger->is_incomplete |= merger->parts.count >= MAX_PARTS;
	if (merger->is_incomplete || parent == NOT_KEPT || total[summary->main_event].samples == 0) {
		vec_add(&merger->path, NOT_KEPT);
		return;
	}
	uint32_t key = function_keys_get(merger->diff->keys, summary->profile, frame->method);
	uint32_t id = (uint32_t)map_get(&merger->children, parent, key);
	if (id == 0) {
		id = (uint32_t)merger->nodes.count;
		vec_add(&merger->nodes, { { parent }, key });
		map_put(&merger->children, parent, key, id);
	}
	struct merged_node *node = &merger->nodes.items[id].node;
	node->is_approximate |= frame->is_approximate && frame->is_inlined;
	node->is_ever_called[merger->side] |= !frame->is_inlined;
	add_weight(merger, id, total[summary->main_event]);
	vec_add(&merger->path, id);
}

static void leave_frame(void *context, const call_frame_vec *path)
{
	struct merger *merger = context;
	merger->path.count--;
}

static void add_side(struct merger *merger, int side)
{
	const struct diff *diff = merger->diff;
	double run_count = 0;
	vec_foreach(run, &diff->runs[side])
		run_count += !run->is_disturbed;
	vec_foreach(run, &diff->runs[side]) {
		const struct summary *summary = run->analysis->summary;
		struct call_weight whole = { summary_samples(summary), summary->total.weight[summary->main_event] };
		if (run->is_disturbed || whole.weight == 0)
			continue;
		double size = diff->cost.basis == COST_UNKNOWN ? 1 : cost_sampled(&diff->cost, run);
		merger->run = run;
		merger->side = side;
		merger->scale = size / run_count / (double)whole.weight;
		add_weight(merger, 0, whole);
		call_tree_walk(&run->analysis->call_tree, &(struct call_visitor){ enter_frame, leave_frame }, merger);
	}
}

/* Numbers the nodes that are large enough, and returns how many they are. */
static uint32_t choose_nodes(struct merger *merger, double least_part)
{
	struct draft_node *nodes = merger->nodes.items;
	uint32_t count = 1;
	for (size_t id = 1; id < merger->nodes.count; id++) {
		bool is_kept =
			nodes[nodes[id].node.parent].kept != NOT_KEPT && nodes[id].size > least_part * nodes[0].size;
		nodes[id].kept = is_kept ? count++ : NOT_KEPT;
	}
	return count;
}

static void keep_nodes(struct merger *merger, struct merged_tree *tree)
{
	vec_foreach(draft, &merger->nodes) {
		if (draft->kept == NOT_KEPT)
			continue;
		vec_add(&tree->nodes, draft->node)->parent = merger->nodes.items[draft->node.parent].kept;
		vec_add(&tree->totals,
			{ .name = draft->kept ? function_keys_name(merger->diff->keys, draft->key) : NULL,
			  .key = draft->key });
	}
	size_t count = 0;
	vec_foreach(part, &merger->parts) {
		part->row = merger->nodes.items[part->row].kept;
		if (part->row != NOT_KEPT)
			merger->parts.items[count++] = *part;
	}
	merger->parts.count = count;
}

bool merged_tree_has_stacks(const struct diff *diff)
{
	return !diff_run_find(diff->runs, !it->is_disturbed && !diff_run_profile(it)->has_stacks);
}

void merged_tree_make(const struct diff *diff, struct merged_tree *ret)
{
	struct merger merger = { diff };
	vec_add(&merger.nodes, { 0 });
	vec_add(&merger.path, 0);
	for (int side = 0; side < 2; side++)
		add_side(&merger, side);
	map_clear(&merger.children);

	/* A tree that lacks some runs' frames would show changes that are not there, so none is better. */
	double least_part = merger.is_incomplete ? 2 : MERGED_TREE_LEAST_PART;
	*ret = (struct merged_tree){ .is_incomplete = merger.is_incomplete };
	while (choose_nodes(&merger, least_part) > MAX_KEPT_NODES) {
		least_part *= 2;
		ret->is_incomplete = true;
	}
	keep_nodes(&merger, ret);
	changes_of_parts(&(struct changes_input){ diff->runs, &diff->cost }, &merger.parts, &ret->totals);
	vec_free(&merger.nodes);
	vec_free(&merger.parts);
	vec_free(&merger.path);
}

void merged_tree_clear(struct merged_tree *tree)
{
	vec_free(&tree->nodes);
	vec_free(&tree->totals);
}
