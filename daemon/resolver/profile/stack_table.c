#include "daemon/resolver/profile/stack_table.h"

#include "common/map.h"

static uint32_t append(struct stack_table *table, struct stack_node node)
{
	uint32_t id = (uint32_t)table->locations.count;
	vec_add(&table->locations, node.location);
	if (id % STACK_BLOCK_IDS == 0)
		vec_add(&table->blocks, { 0, table->branch_parents.count });
	if (node.parent != id - 1) {
		table->blocks.items[id / STACK_BLOCK_IDS].branches |= 1ULL << id % STACK_BLOCK_IDS;
		vec_add(&table->branch_parents, node.parent);
	}
	return id;
}

void stack_table_init(struct stack_table *table)
{
	*table = (struct stack_table){ 0 };
	append(table, (struct stack_node){ 0, 0 });
}

void stack_table_clear(struct stack_table *table)
{
	vec_free(&table->locations);
	vec_free(&table->blocks);
	vec_free(&table->branch_parents);
	free(take_ptr(table->slots));
	for (size_t i = 0; i < RECENT_STACKS; i++)
		vec_free(&table->recent[i]);
}

/* The slot that holds a branch's id, or the free one where it belongs. */
static struct branch_slot *find_slot(const struct stack_table *table, struct stack_node node)
{
	size_t mask = table->slot_count - 1;
	for (size_t i = hash_pair(node.location, node.parent) & mask;; i = (i + 1) & mask) {
		struct branch_slot *slot = &table->slots[i];
		if (slot->id == 0 || (slot->parent == node.parent && table->locations.items[slot->id] == node.location))
			return slot;
	}
}

/* Doubles the hash table. It is rebuilt from the stacks, so the old slots are freed first, which lowers the peak of
 * memory. */
static void grow_slots(struct stack_table *table)
{
	free(table->slots);
	table->slot_count = MAX(2 * table->slot_count, 16);
	table->slots = xcalloc(table->slot_count, sizeof(*table->slots));
	for (uint32_t id = 1; id < table->locations.count; id++) {
		if (!stack_table_is_branch(table, id))
			continue;
		struct stack_node node = stack_table_get(table, id);
		*find_slot(table, node) = (struct branch_slot){ id, node.parent };
	}
}

uint32_t stack_table_add(struct stack_table *table, uint32_t location, uint32_t parent)
{
	struct stack_node node = { location, parent };
	uint32_t next = parent + 1;
	if (next == table->locations.count)
		return append(table, node);
	if (table->locations.items[next] == location && !stack_table_is_branch(table, next))
		return next;

	if (4 * table->branch_parents.count >= 3 * table->slot_count)
		grow_slots(table);
	struct branch_slot *slot = find_slot(table, node);
	if (slot->id == 0)
		*slot = (struct branch_slot){ append(table, node), parent };
	return slot->id;
}

uint32_t stack_table_add_sample(struct stack_table *table, const u32_vec *locations, uint32_t thread)
{
	u32_vec *path = &table->recent[thread % RECENT_STACKS];
	size_t count = locations->count, depth = 0;
	while (depth < MIN(count, path->count) &&
	       table->locations.items[path->items[depth]] == locations->items[count - 1 - depth])
		depth++;
	uint32_t stack = depth > 0 ? path->items[depth - 1] : 0;
	path->count = depth;
	vec_reserve(path, count - depth);
	for (; depth < count; depth++)
		stack = path->items[depth] = stack_table_add(table, locations->items[count - 1 - depth], stack);
	path->count = count;
	return stack;
}
