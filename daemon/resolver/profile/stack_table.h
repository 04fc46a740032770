/* The table of stacks. They form a tree: each is its innermost location and the id of its callers' stack. The empty
 * stack is 0, and a stack's id is greater than its parent's. */
#pragma once

#include "common/base.h"

struct stack_node {
	uint32_t location, parent;
};

struct stack_table {
	VEC(struct stack_node) nodes;
	/* A hash table of the stacks' ids, with 0 in a free slot. Stacks can outnumber everything else by far, and a
	 * struct map would take six times the memory. It leaves out each stack whose id follows its parent's. Most do,
	 * since a sample's new frames are added in a row, so a sample adds one entry at most. */
	uint32_t *slots;
	size_t slot_count, hashed_count;
};

void stack_table_init(struct stack_table *table);
void stack_table_clear(struct stack_table *table);

/* Returns the id of the stack in which `location` is called from the stack `parent`. */
uint32_t stack_table_add(struct stack_table *table, uint32_t location, uint32_t parent);

/* One more than the highest id. */
static inline size_t stack_table_count(const struct stack_table *table)
{
	return table->nodes.count;
}

static inline struct stack_node stack_table_get(const struct stack_table *table, uint32_t id)
{
	return table->nodes.items[id];
}
