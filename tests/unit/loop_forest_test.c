#include "tests/unit/test.h"

#include "client/analysis/code/loop_forest.h"

#define MAX_NODES 14

/* The definition in loop_forest.h, followed naively on sets of nodes that are bits. */
struct oracle {
	const struct graph *graph;
	uint32_t order[MAX_NODES], ordered, seen;
	uint32_t body[MAX_NODES]; /* for each header */
};

static void visit(struct oracle *oracle, uint32_t node) // NOLINT(misc-no-recursion): at most MAX_NODES deep
{
	oracle->seen |= 1U << node;
	oracle->order[oracle->ordered++] = node;
	graph_foreach(next, oracle->graph, node)
		if (!(oracle->seen >> *next & 1))
			visit(oracle, *next);
}

/* The nodes that a path of at least one edge reaches without leaving `within`. */
static uint32_t reach(const struct graph *graph, uint32_t from, uint32_t within)
{
	uint32_t reached = 0;
	for (uint32_t round = 0; round < graph->node_count; round++)
		for (uint32_t node = 0; node < graph->node_count; node++)
			if (node == from || reached >> node & 1)
				graph_foreach(next, graph, node)
					reached |= 1U << *next & within;
	return reached;
}

static void find_bodies(struct oracle *oracle)
{
	for (uint32_t node = 0; node < oracle->graph->node_count; node++)
		if (!(oracle->seen >> node & 1))
			visit(oracle, node);
	uint32_t within = oracle->seen;
	for (uint32_t i = 0; i < oracle->ordered; i++) {
		uint32_t header = oracle->order[i], ahead = reach(oracle->graph, header, within);
		for (uint32_t node = 0; node < oracle->graph->node_count; node++)
			if (ahead >> node & 1 && reach(oracle->graph, node, within) >> header & 1)
				oracle->body[header] |= 1U << node;
		within &= ~(1U << header);
	}
}

TEST(the_loops_of_any_graph_are_its_nested_strongly_connected_sets)
{
	unsigned loops = 0, side_entries = 0;
	for (int round = 0; round < 3000; round++) {
		uint32_t count = 1 + (uint32_t)test_random(MAX_NODES);
		_cleanup_vec_ edge_vec edges = { 0 };
		for (uint64_t n = test_random(3ULL * count); n > 0; n--)
			vec_add(&edges, { (uint32_t)test_random(count), (uint32_t)test_random(count) });
		_cleanup_(graph_clear) struct graph graph;
		graph_make(count, &edges, &graph);
		struct oracle oracle = { &graph };
		find_bodies(&oracle);

		_cleanup_(loop_forest_clear) struct loop_forest forest;
		loop_forest_make(&graph, &forest);
		uint32_t body[MAX_NODES] = { 0 };
		for (uint32_t node = 0; node < count; node++)
			for (uint32_t i = forest.innermost[node]; i != NO_NODE; i = forest.loops.items[i].parent)
				body[forest.loops.items[i].header] |= 1U << node;
		assert_memory_equal(body, oracle.body, sizeof(body));

		uint32_t from_entry = reach(&graph, 0, UINT32_MAX) | 1;
		vec_foreach(loop, &forest.loops) {
			uint32_t inside = body[loop->header];
			bool has_side_entry = false;
			vec_foreach(edge, &edges)
				has_side_entry |= (from_entry & ~inside) >> edge->from & 1 && inside >> edge->to & 1 &&
						  edge->to != loop->header;
			if (from_entry & inside)
				assert_int_equal(loop->has_side_entry, has_side_entry);
			side_entries += has_side_entry;
			loops++;
		}
	}
	assert_true(loops > 1000 && side_entries > 100);
}

/* Havlak's own algorithm would take 10^10 steps here, and one that recurses would overflow its stack. */
TEST(a_deep_nest_with_many_entries_to_its_innermost_loop_is_found)
{
	enum {
		DEPTH = 100000
	};
	_cleanup_vec_ edge_vec edges = { 0 };
	for (uint32_t node = 0; node < DEPTH; node++) {
		vec_add(&edges, { node, node + 1 });
		vec_add(&edges, { DEPTH, node + 1 });
	}
	for (uint32_t node = DEPTH + 1; node <= 2 * DEPTH; node++) {
		vec_add(&edges, { 0, node });
		vec_add(&edges, { node, DEPTH });
	}
	_cleanup_(graph_clear) struct graph graph;
	graph_make(2 * DEPTH + 1, &edges, &graph);
	_cleanup_(loop_forest_clear) struct loop_forest forest;
	loop_forest_make(&graph, &forest);
	assert_int_equal(forest.loops.count, DEPTH);
	assert_int_equal(forest.loops.items[0].parent, 1);
	assert_true(forest.loops.items[DEPTH - 1].has_side_entry);
}
