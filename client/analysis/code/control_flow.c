#include "client/analysis/code/control_flow.h"

/* Compilers make no table for a switch with fewer cases. */
#define MIN_TABLE_CASES 3

/* Threaded code has a jump at the end of nearly every case, where a switch has several cases for its one jump. */
#define MIN_THREADED_JUMPS 3
#define MAX_CASES_PER_THREADED_JUMP 2

static void add_direct_edges(const struct basic_blocks *blocks, edge_vec *edges)
{
	for (uint32_t i = 0; i < blocks->list.count; i++) {
		const struct basic_block *block = &blocks->list.items[i];
		if (basic_block_falls_through(block) && i + 1 < blocks->list.count && block[1].start == block->end)
			vec_add(edges, { i, i + 1 });
		uint32_t target = basic_blocks_at(blocks, block->target);
		if (target != NO_NODE)
			vec_add(edges, { i, target });
	}
}

/* Finds the blocks that end in a jump through a table. A small fragment is left alone, since most of its blocks are
 * entered from outside it. */
static void find_table_jumps(const struct basic_blocks *blocks, u32_vec *jumps)
{
	if (blocks->code->layout == HOTASM__CODE__LAYOUT__FRAGMENT && blocks->code->size < CODE_WINDOW_BYTES)
		return;
	for (uint32_t i = 0; i < blocks->list.count; i++) {
		const struct basic_block *block = &blocks->list.items[i];
		if (block->jumps_indirectly && !basic_blocks_traits(blocks, block).ends_in_far_jump)
			vec_add(jumps, i);
	}
}

/* Finds the blocks to which nothing else leads, other than the entry points and handlers that the runtime names. */
static void find_cases(const struct basic_blocks *blocks, const struct graph *predecessors, u32_vec *cases)
{
	_cleanup_vec_ u32_vec annotated = { 0 };
	profile_code_annotated_offsets(blocks->code, &annotated);
	for (uint32_t i = 1; i < blocks->list.count; i++) {
		uint32_t start = blocks->list.items[i].start;
		size_t found = vec_partition_point(&annotated, *it < start);
		bool is_annotated = found < annotated.count && annotated.items[found] == start;
		if (graph_degree(predecessors, i) == 0 && !is_annotated)
			vec_add(cases, i);
	}
}

/* For each block, the index in `jumps` of the nearest that it leads to, or jumps->count. The caller frees it. */
static uint32_t *find_next_jumps(const struct graph *predecessors, const u32_vec *jumps)
{
	uint32_t *next = xcalloc(predecessors->node_count, sizeof(*next)), none = (uint32_t)jumps->count;
	for (uint32_t i = 0; i < predecessors->node_count; i++)
		next[i] = none;
	_cleanup_vec_ u32_vec queue = { 0 };
	for (uint32_t i = 0; i < jumps->count; i++)
		next[*vec_add(&queue, jumps->items[i])] = i;
	for (size_t i = 0; i < queue.count; i++) {
		uint32_t block = queue.items[i];
		graph_foreach(before, predecessors, block)
			if (next[*before] == none)
				next[*vec_add(&queue, *before)] = next[block];
	}
	return next;
}

/* To join every jump to every case would make a loop of two switches in a row. But the cases of one switch lead on to
 * the same next jump, so they are grouped by that, and the case that follows a jump in memory tells its group. */
static void join_switches(const struct graph *predecessors, const u32_vec *jumps, const u32_vec *cases, edge_vec *edges)
{
	uint32_t first_group = predecessors->node_count;
	_cleanup_free_ uint32_t *next = find_next_jumps(predecessors, jumps);
	_cleanup_free_ bool *has_jump = xcalloc(jumps->count + 1, sizeof(bool));
	vec_foreach(jump, jumps) {
		size_t following = vec_partition_point(cases, *it <= *jump);
		uint32_t group = next[cases->items[MIN(following, cases->count - 1)]];
		has_jump[group] = true;
		vec_add(edges, { *jump, first_group + group });
	}
	vec_foreach(block, cases) {
		if (has_jump[next[*block]]) {
			vec_add(edges, { first_group + next[*block], *block });
			continue;
		}
		/* Any other case goes to the nearest jump before it, or to the one before that if it would close a
		 * loop. */
		size_t nearest = vec_partition_point(jumps, *it < *block);
		nearest -= nearest > 0;
		nearest -= nearest > 0 && nearest == next[*block];
		vec_add(edges, { jumps->items[nearest], *block });
	}
}

/* Returns how many nodes it adds. */
static uint32_t add_table_edges(const struct basic_blocks *blocks, edge_vec *edges)
{
	uint32_t block_count = (uint32_t)blocks->list.count;
	_cleanup_vec_ u32_vec jumps = { 0 }, cases = { 0 };
	find_table_jumps(blocks, &jumps);
	if (jumps.count == 0)
		return 0;
	_cleanup_(graph_clear) struct graph predecessors;
	graph_make_reversed(block_count, edges, &predecessors);
	find_cases(blocks, &predecessors, &cases);
	if (cases.count < MIN_TABLE_CASES)
		return 0;

	if (jumps.count < MIN_THREADED_JUMPS || cases.count > MAX_CASES_PER_THREADED_JUMP * jumps.count) {
		join_switches(&predecessors, &jumps, &cases, edges);
		return (uint32_t)jumps.count + 1;
	}
	vec_foreach(jump, &jumps)
		vec_add(edges, { *jump, block_count });
	vec_foreach(block, &cases)
		vec_add(edges, { block_count, *block });
	return 1;
}

void control_flow_make(const struct basic_blocks *blocks, struct graph *ret)
{
	_cleanup_vec_ edge_vec edges = { 0 };
	add_direct_edges(blocks, &edges);
	uint32_t added = add_table_edges(blocks, &edges);
	graph_make((uint32_t)blocks->list.count + added, &edges, ret);
}
