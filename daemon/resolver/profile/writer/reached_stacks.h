/* The stacks that a profile refers to. They keep their order, so a bit for each is enough to number them. */
#pragma once

#include "daemon/resolver/profile/stack_table.h"
#include "daemon/resolver/profile/writer/compress.h"

#define STACKS_PER_GROUP 64

struct stack_group {
	uint64_t reached; /* a bit for each stack */
	uint32_t first_row;
};

/* All zeroes has reached nothing. */
struct reached_stacks {
	VEC(struct stack_group) groups;
	uint32_t written_below; /* all reached stacks with a lower id have been written */
	bool is_out_of_order;   /* one of those ids was reached only afterwards, so it can get no row */
};

/* Makes room for all the table's stacks, and reaches the empty one. */
void reached_stacks_prepare(struct reached_stacks *stacks, const struct stack_table *table);

static inline void reached_stacks_add(struct reached_stacks *stacks, uint32_t id)
{
	uint64_t *reached = &stacks->groups.items[id / STACKS_PER_GROUP].reached, bit = 1ULL << id % STACKS_PER_GROUP;
	stacks->is_out_of_order |= id < stacks->written_below && !(*reached & bit);
	*reached |= bit;
}

/* Reaches the callers of the stacks that are not written yet, and numbers them all. Sets is_reached, which is indexed
 * by location, for their locations. */
void reached_stacks_close(struct reached_stacks *stacks, const struct stack_table *table, uint8_t *is_reached);

/* The profile's id of a stack that was reached before the last reached_stacks_close(). */
static inline uint32_t reached_stacks_row(const struct reached_stacks *stacks, uint32_t id)
{
	const struct stack_group *group = &stacks->groups.items[id / STACKS_PER_GROUP];
	if (group->reached == UINT64_MAX)
		return group->first_row + id % STACKS_PER_GROUP;
	return group->first_row +
	       (uint32_t)__builtin_popcountll(group->reached & ((1ULL << id % STACKS_PER_GROUP) - 1));
}

/* Writes the stacks that are not written yet. location_rows has the profile's id, plus 1, for each location. */
void reached_stacks_write(struct reached_stacks *stacks, const struct stack_table *table, const uint32_t *location_rows,
			  struct compressor *compressor);
