/* The table of stacks. They form a tree: each is its innermost location and the id of its callers' stack. The empty
 * stack is 0, and a stack's id is greater than its parent's. */
#pragma once

#include "common/base.h"

struct stack_node {
	uint32_t location, parent;
};

#define STACK_BLOCK_IDS 64
#define RECENT_STACKS 64

struct stack_block {
	uint64_t branches;      /* a bit for each of the block's ids that is a branch */
	size_t branches_before; /* in the earlier blocks */
};

struct branch_slot {
	uint32_t id; /* 0 in a free slot */
	uint32_t parent;
};

/* Stacks can outnumber everything else by far. A sample's new frames are added in a row, so the parent of most stacks
 * is the id before theirs, and they take only the 4 bytes of their location. The others are called branches, and a
 * sample adds at most one. */
struct stack_table {
	u32_vec locations;              /* by id */
	VEC(struct stack_block) blocks; /* by id / STACK_BLOCK_IDS */
	u32_vec branch_parents;         /* in the order of the branches' ids */
	struct branch_slot *slots;      /* a hash table of the branches */
	size_t slot_count;
	u32_vec recent[RECENT_STACKS]; /* for a thread's last stack, the id at each depth, outermost first */
};

void stack_table_init(struct stack_table *table);
void stack_table_clear(struct stack_table *table);

/* Returns the id of the stack in which `location` is called from the stack `parent`. */
uint32_t stack_table_add(struct stack_table *table, uint32_t location, uint32_t parent);

/* Returns the id of a sample's whole stack, whose locations are innermost first. The outer frames that it shares with
 * the thread's last one need no search. */
uint32_t stack_table_add_sample(struct stack_table *table, const u32_vec *locations, uint32_t thread);

/* One more than the highest id. */
static inline size_t stack_table_count(const struct stack_table *table)
{
	return table->locations.count;
}

static inline bool stack_table_is_branch(const struct stack_table *table, uint32_t id)
{
	return table->blocks.items[id / STACK_BLOCK_IDS].branches >> id % STACK_BLOCK_IDS & 1;
}

static inline struct stack_node stack_table_get(const struct stack_table *table, uint32_t id)
{
	struct stack_node node = { table->locations.items[id], id - 1 };
	if (stack_table_is_branch(table, id)) {
		const struct stack_block *block = &table->blocks.items[id / STACK_BLOCK_IDS];
		uint64_t earlier = block->branches & ((1ULL << id % STACK_BLOCK_IDS) - 1);
		node.parent =
			table->branch_parents.items[block->branches_before + (size_t)__builtin_popcountll(earlier)];
	}
	return node;
}
