#include "client/analysis/code/graph.h"

static void make(uint32_t node_count, const edge_vec *edges, bool is_reversed, struct graph *ret)
{
	*ret = (struct graph){ node_count, xcalloc((size_t)node_count + 1, sizeof(uint32_t)),
			       xcalloc(edges->count, sizeof(uint32_t)) };
	vec_foreach(edge, edges)
		ret->first_edge[is_reversed ? edge->to : edge->from]++;
	for (uint32_t node = 0; node < node_count; node++)
		ret->first_edge[node + 1] += ret->first_edge[node];
	/* Each item is now the end of its slice, and filling the slice backwards moves it to the start. */
	for (size_t i = edges->count; i-- > 0;) {
		struct edge edge = edges->items[i];
		ret->neighbours[--ret->first_edge[is_reversed ? edge.to : edge.from]] =
			is_reversed ? edge.from : edge.to;
	}
}

void graph_make(uint32_t node_count, const edge_vec *edges, struct graph *ret)
{
	make(node_count, edges, false, ret);
}

void graph_make_reversed(uint32_t node_count, const edge_vec *edges, struct graph *ret)
{
	make(node_count, edges, true, ret);
}

void graph_clear(struct graph *graph)
{
	free(graph->first_edge);
	free(graph->neighbours);
}

uint32_t *graph_node_array(size_t node_count)
{
	uint32_t *nodes = xcalloc(node_count, sizeof(*nodes));
	memset(nodes, 0xff, node_count * sizeof(*nodes));
	return nodes;
}
