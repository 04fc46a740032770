#include "client/analysis/inlining/inline_tree.h"

#include "client/analysis/regions.h"

/* Links are indices of nodes, and 0 ends a list. A parent has a lower index than its children. */
struct node {
	struct inline_row row;
	uint32_t parent, first_child, next_sibling;
};

struct builder {
	const struct profile *profile;
	VEC(struct node) nodes;
	struct map index; /* the calling frame, the method -> node */
	u32_vec missing;  /* the frames of a chain that have no node yet, innermost first */
};

/* The node of the inlined call that a frame is a line of. It is added if it is new, after its callers. */
static struct node *node_of(struct builder *builder, uint32_t innermost)
{
	uint32_t node = 0;
	for (uint32_t id = innermost;;) {
		struct profile_frame frame = profile_frame(builder->profile, id);
		node = (uint32_t)map_get(&builder->index, frame.parent, frame.method);
		if (node || frame.parent == 0)
			break;
		vec_add(&builder->missing, id);
		id = frame.parent;
	}
	while (builder->missing.count > 0) {
		uint32_t id = builder->missing.items[--builder->missing.count];
		struct profile_frame frame = profile_frame(builder->profile, id);
		struct node *parent = &builder->nodes.items[node];
		struct node child = { { frame.method, frame.parent, parent->row.depth + 1 },
				      .parent = node,
				      .next_sibling = parent->first_child };
		node = parent->first_child = (uint32_t)builder->nodes.count;
		vec_append(&builder->nodes, &child, 1);
		map_put(&builder->index, frame.parent, frame.method, node);
	}
	return &builder->nodes.items[node];
}

static void add_bytes(struct builder *builder, const struct profile_code *code)
{
	uint32_t size = (uint32_t)MIN(code->size, code->bytes.left);
	for (uint32_t start = 0, end = 0; start < size; start = end) {
		uint32_t frame = profile_code_frame(code, start);
		while (end < size && profile_code_frame(code, end) == frame)
			end++;
		node_of(builder, frame)->row.bytes += end - start;
	}
}

static void add_samples(struct builder *builder, const struct summary *summary, uint32_t code)
{
	struct region whole = regions_whole(summary, code);
	for (size_t i = 0; i < whole.address_count; i++) {
		const struct sampled_address *address = &summary->sampled_addresses.items[whole.first_address + i];
		uint32_t frame = profile_code_frame(profile_code(summary->profile, code), address->offset);
		summary_add_address(&node_of(builder, frame)->row.self, summary, address);
	}
	for (size_t i = builder->nodes.count; i-- > 0;) {
		struct node *node = &builder->nodes.items[i];
		totals_add(&node->row.total, &node->row.self);
		if (i == 0)
			continue;
		struct inline_row *parent = &builder->nodes.items[node->parent].row;
		totals_add(&parent->total, &node->row.total);
		parent->descendants += 1 + node->row.descendants;
	}
}

/* Siblings that are equally hot keep the order of their first instructions. */
static int compare_coldest_first(const void *a, const void *b)
{
	const struct node *x = *(struct node *const *)a, *y = *(struct node *const *)b;
	int order = totals_compare(&y->row.total, &x->row.total);
	return order ? order : COMPARE(y, x);
}

static void list_rows(struct node *nodes, inline_row_vec *ret)
{
	_cleanup_vec_ VEC(struct node *) pending = { 0 };
	vec_add(&pending, nodes);
	while (pending.count > 0) {
		const struct node *node = pending.items[--pending.count];
		vec_append(ret, &node->row, 1);
		size_t first = pending.count;
		for (uint32_t id = node->first_child; id != 0; id = nodes[id].next_sibling)
			vec_add(&pending, &nodes[id]);
		if (pending.count == first)
			continue;
		qsort(pending.items + first, pending.count - first, vec_item_size(&pending), compare_coldest_first);
		pending.items[first]->row.is_last = true;
	}
}

void inline_tree_make(const struct summary *summary, uint32_t code, inline_row_vec *ret)
{
	struct builder builder = { summary->profile };
	vec_add(&builder.nodes, { { profile_code(summary->profile, code)->method, .is_last = true } });
	add_bytes(&builder, profile_code(summary->profile, code));
	add_samples(&builder, summary, code);
	list_rows(builder.nodes.items, ret);
	vec_free(&builder.nodes);
	vec_free(&builder.missing);
	map_clear(&builder.index);
}
