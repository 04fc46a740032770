/* A directed graph of numbered nodes, with the edges of each node side by side. */
#pragma once

#include "common/base.h"

#define NO_NODE UINT32_MAX

struct edge {
	uint32_t from, to;
};

typedef VEC(struct edge) edge_vec;

struct graph {
	uint32_t node_count;
	uint32_t *first_edge; /* for each node, and one past the last: where its slice of `neighbours` begins */
	uint32_t *neighbours;
};

/* A node's neighbours keep the order of `edges`. They are its successors, or its predecessors in a reversed graph. */
void graph_make(uint32_t node_count, const edge_vec *edges, struct graph *ret);
void graph_make_reversed(uint32_t node_count, const edge_vec *edges, struct graph *ret);
void graph_clear(struct graph *graph);

#define graph_foreach(neighbour, graph, node) \
	for (const uint32_t *neighbour = (graph)->neighbours + (graph)->first_edge[node]; \
	     neighbour < (graph)->neighbours + (graph)->first_edge[(node) + 1]; neighbour++)

static inline uint32_t graph_degree(const struct graph *graph, uint32_t node)
{
	return graph->first_edge[node + 1] - graph->first_edge[node];
}

/* An array with NO_NODE for each of so many nodes. The caller frees it. */
uint32_t *graph_node_array(size_t node_count);
