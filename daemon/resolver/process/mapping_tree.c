/* A treap: a search tree by address, and a heap by a hash of the address. The hash's seed is secret, so the depth, and
 * with it the recursion, is logarithmic whatever a target maps. */
#include "daemon/resolver/process/mapping_tree.h"

struct mapping_node {
	struct mapping mapping;
	struct mapping_node *low, *high;
	size_t count; /* of this subtree */
	uint32_t priority, references;
};

static struct mapping_node *node_new(struct mapping mapping)
{
	struct mapping_node node = { mapping, .count = 1, .priority = (uint32_t)hash_pair(mapping.start, 0),
				     .references = 1 };
	image_ref(mapping.image);
	return xcopy(&node, sizeof(node));
}

static struct mapping_node *node_ref(struct mapping_node *node)
{
	if (node)
		node->references++;
	return node;
}

// NOLINTBEGIN(misc-no-recursion)
static void node_unref(struct mapping_node *node)
{
	if (!node || --node->references > 0)
		return;
	node_unref(node->low);
	node_unref(node->high);
	image_unref(node->mapping.image);
	free(node);
}

/* Copy-on-write: takes over a reference to a node, and returns a node with the same contents that no other tree
 * shares. */
static struct mapping_node *unshare_node(struct mapping_node *node)
{
	if (node->references == 1)
		return node;
	struct mapping_node *copy = node_new(node->mapping);
	copy->low = node_ref(node->low);
	copy->high = node_ref(node->high);
	node->references--;
	return copy;
}

static size_t count_of(const struct mapping_node *node)
{
	return node ? node->count : 0;
}

static struct mapping_node *recount(struct mapping_node *node)
{
	node->count = count_of(node->low) + 1 + count_of(node->high);
	return node;
}

/* Divides a tree into the mappings that start below an address and the rest. */
static void split(struct mapping_node *node, uint64_t address, struct mapping_node **ret_low,
		  struct mapping_node **ret_high)
{
	if (!node) {
		*ret_low = *ret_high = NULL;
		return;
	}
	node = unshare_node(node);
	if (node->mapping.start < address) {
		split(node->high, address, &node->high, ret_high);
		*ret_low = recount(node);
	} else {
		split(node->low, address, ret_low, &node->low);
		*ret_high = recount(node);
	}
}

/* Joins two trees into one. All of `low` must lie below all of `high`. */
static struct mapping_node *join(struct mapping_node *low, struct mapping_node *high)
{
	if (!low || !high)
		return low ? low : high;
	if (low->priority > high->priority) {
		low = unshare_node(low);
		low->high = join(low->high, high);
		return recount(low);
	}
	high = unshare_node(high);
	high->low = join(low, high->low);
	return recount(high);
}
// NOLINTEND(misc-no-recursion)

static struct mapping_node *node_for_part(struct mapping mapping, uint64_t start, uint64_t end)
{
	mapping.start = start;
	mapping.end = end;
	return node_new(mapping);
}

/* Replaces the addresses [start, end) with a node, or with nothing if that is NULL. */
static void replace(struct mapping_tree *tree, uint64_t start, uint64_t end, struct mapping_node *node)
{
	const struct mapping *first = mapping_tree_find(tree, start), *last = mapping_tree_find(tree, end - 1);
	if (first && first->start < start)
		node = join(node_for_part(*first, first->start, start), node);
	if (last && last->end > end)
		node = join(node, node_for_part(*last, end, last->end));

	struct mapping_node *low, *covered, *high;
	split(tree->root, first ? first->start : start, &low, &high);
	split(high, end, &covered, &high);
	node_unref(covered);
	tree->root = join(join(low, node), high);
}

void mapping_tree_put(struct mapping_tree *tree, struct mapping mapping)
{
	replace(tree, mapping.start, mapping.end, node_new(mapping));
}

void mapping_tree_cut(struct mapping_tree *tree, uint64_t start, uint64_t end)
{
	replace(tree, start, end, NULL);
}

struct mapping_tree mapping_tree_copy(const struct mapping_tree *tree)
{
	return (struct mapping_tree){ node_ref(tree->root) };
}

void mapping_tree_clear(struct mapping_tree *tree)
{
	node_unref(take_ptr(tree->root));
}

size_t mapping_tree_count(const struct mapping_tree *tree)
{
	return count_of(tree->root);
}

const struct mapping *mapping_tree_first_ending_after(const struct mapping_tree *tree, uint64_t address)
{
	const struct mapping *found = NULL;
	for (const struct mapping_node *node = tree->root; node;) {
		if (node->mapping.end <= address) {
			node = node->high;
			continue;
		}
		found = &node->mapping;
		node = found->start <= address ? NULL : node->low;
	}
	return found;
}

const struct mapping *mapping_tree_find(const struct mapping_tree *tree, uint64_t address)
{
	const struct mapping *found = mapping_tree_first_ending_after(tree, address);
	return found && found->start <= address ? found : NULL;
}
