#include "daemon/resolver/profile/stack_table.h"

#include "common/map.h"

void stack_table_init(struct stack_table *table)
{
	*table = (struct stack_table){ 0 };
	vec_at(&table->nodes, 0);
}

void stack_table_clear(struct stack_table *table)
{
	vec_free(&table->nodes);
	free(take_ptr(table->slots));
}

/* The slot that holds a stack's id, or the free one where it belongs. */
static uint32_t *find_slot(const struct stack_table *table, struct stack_node node)
{
	size_t mask = table->slot_count - 1;
	for (size_t i = hash_pair(node.location, node.parent) & mask;; i = (i + 1) & mask) {
		const struct stack_node *held = &table->nodes.items[table->slots[i]];
		if (table->slots[i] == 0 || (held->location == node.location && held->parent == node.parent))
			return &table->slots[i];
	}
}

/* Doubles the hash table. It is rebuilt from table->nodes, so the old slots are freed first, which lowers the peak of
 * memory. */
static void grow_slots(struct stack_table *table)
{
	free(table->slots);
	table->slot_count = MAX(2 * table->slot_count, 16);
	table->slots = xcalloc(table->slot_count, sizeof(*table->slots));
	for (uint32_t id = 1; id < table->nodes.count; id++)
		if (table->nodes.items[id].parent != id - 1)
			*find_slot(table, table->nodes.items[id]) = id;
}

uint32_t stack_table_add(struct stack_table *table, uint32_t location, uint32_t parent)
{
	struct stack_node node = { location, parent };
	uint32_t next = parent + 1;
	if (next == table->nodes.count)
		vec_add(&table->nodes, node);
	if (table->nodes.items[next].parent == parent && table->nodes.items[next].location == location)
		return next;

	if (2 * table->hashed_count >= table->slot_count)
		grow_slots(table);
	uint32_t *slot = find_slot(table, node);
	if (*slot == 0) {
		*slot = (uint32_t)table->nodes.count;
		vec_add(&table->nodes, node);
		table->hashed_count++;
	}
	return *slot;
}
