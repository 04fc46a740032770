#include "daemon/resolver/profile/writer/reached_stacks.h"

#include "common/bounds.h"
#include "daemon/resolver/profile/varint.h"

#define SLICE_BYTES (120 * KIB) /* of a column; with a little more, it still is one Zstandard block */

static bool is_stack_reached(const struct reached_stacks *stacks, uint32_t id)
{
	return stacks->groups.items[id / STACKS_PER_GROUP].reached >> id % STACKS_PER_GROUP & 1;
}

void reached_stacks_prepare(struct reached_stacks *stacks, const struct stack_table *table)
{
	vec_at(&stacks->groups, stack_table_count(table) / STACKS_PER_GROUP);
	reached_stacks_add(stacks, 0);
}

void reached_stacks_close(struct reached_stacks *stacks, const struct stack_table *table, uint8_t *is_reached)
{
	for (uint32_t id = (uint32_t)stack_table_count(table); id-- > stacks->written_below;) {
		if (!is_stack_reached(stacks, id))
			continue;
		struct stack_node node = stack_table_get(table, id);
		is_reached[node.location] = true;
		reached_stacks_add(stacks, node.parent);
	}
	for (size_t i = stacks->written_below / STACKS_PER_GROUP + 1; i < stacks->groups.count; i++) {
		const struct stack_group *before = &stacks->groups.items[i - 1];
		stacks->groups.items[i].first_row = before->first_row + (uint32_t)__builtin_popcountll(before->reached);
	}
}

static void write_slice(struct compressor *compressor, byte_vec *locations, byte_vec *parents)
{
	compressor_add_column(compressor, "stack_locations", locations);
	compressor_add_column(compressor, "stack_parents", parents);
}

void reached_stacks_write(struct reached_stacks *stacks, const struct stack_table *table, const uint32_t *location_rows,
			  struct compressor *compressor)
{
	_cleanup_vec_ byte_vec locations = { 0 }, parents = { 0 };
	uint32_t first = stacks->written_below, row = reached_stacks_row(stacks, first);
	for (uint32_t id = first; id < stack_table_count(table); id++) {
		if (!is_stack_reached(stacks, id))
			continue;
		struct stack_node node = stack_table_get(table, id);
		varint_add(&locations, location_rows[node.location] - 1);
		varint_add(&parents, node.parent + 1 == id ? row - 1 : reached_stacks_row(stacks, node.parent));
		if (MAX(locations.count, parents.count) >= SLICE_BYTES)
			write_slice(compressor, &locations, &parents);
		stacks->written_below = id + 1;
		row++;
	}
	write_slice(compressor, &locations, &parents);
}
