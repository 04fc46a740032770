#include "client/analysis/code/loop_forest.h"

/* A depth-first search, and its edges by kind. */
struct search {
	u32_vec preorder;
	uint32_t *rank;      /* for each node, its index in `preorder` */
	edge_vec back_edges; /* those that lead to an ancestor */
	edge_vec other_edges;
	edge_vec forks; /* from the lowest common ancestor of an other edge's ends, to that edge's index */
};

/* Union-find: the representative of a node's set. NO_NODE in `sets` marks a representative. */
static uint32_t find_set(uint32_t *sets, uint32_t node)
{
	uint32_t root = node;
	while (sets[root] != NO_NODE)
		root = sets[root];
	while (node != root) {
		uint32_t next = sets[node];
		sets[node] = root;
		node = next;
	}
	return root;
}

static void add_other_edge(struct search *search, struct edge edge, uint32_t common_ancestor)
{
	vec_add(&search->forks, { common_ancestor, (uint32_t)search->other_edges.count });
	vec_add(&search->other_edges, edge);
}

/* A node that the search has left joins its parent's set in `left`. Its representative is then its nearest ancestor on
 * the current path, which is the lowest that it has in common with the current node. */
static void search_from(struct search *search, const struct graph *graph, uint32_t *left, uint32_t root)
{
	struct step {
		uint32_t node, next_edge;
	};
	_cleanup_vec_ VEC(struct step) path = { 0 };
	search->rank[root] = (uint32_t)search->preorder.count;
	vec_add(&search->preorder, root);
	vec_add(&path, { root, graph->first_edge[root] });
	while (path.count > 0) {
		struct step *step = &path.items[path.count - 1];
		if (step->next_edge == graph->first_edge[step->node + 1]) {
			if (--path.count > 0)
				left[step->node] = path.items[path.count - 1].node;
			continue;
		}
		struct edge edge = { step->node, graph->neighbours[step->next_edge++] };
		if (search->rank[edge.to] == NO_NODE) {
			add_other_edge(search, edge, edge.from);
			search->rank[edge.to] = (uint32_t)search->preorder.count;
			vec_add(&search->preorder, edge.to);
			vec_add(&path, { edge.to, graph->first_edge[edge.to] });
		} else if (search->rank[edge.to] < search->rank[root]) {
			continue;
		} else if (left[edge.to] == NO_NODE) {
			vec_add(&search->back_edges, edge);
		} else {
			add_other_edge(search, edge, find_set(left, edge.to));
		}
	}
}

/* The graph as it is with each loop found so far collapsed into its header. */
struct collapsed {
	const struct search *search;
	uint32_t *sets;
	uint32_t *first_entry, *next_entry; /* for each representative, a list of the other edges that enter its set */
};

/* An edge can lie only in a loop whose header is an ancestor of both its ends. To hold it back until then is what keeps
 * an edge into many nested loops from being walked once for each. */
static void admit_edge(struct collapsed *collapsed, uint32_t edge)
{
	uint32_t to = find_set(collapsed->sets, collapsed->search->other_edges.items[edge].to);
	collapsed->next_entry[edge] = collapsed->first_entry[to];
	collapsed->first_entry[to] = edge;
}

/* Walks backwards from the sources of a header's back edges, and makes a loop of all that it meets. */
static void collapse_loop(struct collapsed *collapsed, const struct graph *latches, uint32_t header,
			  struct loop_forest *forest)
{
	uint32_t loop = (uint32_t)forest->loops.count;
	vec_add(&forest->loops, { header, NO_NODE });
	forest->innermost[header] = loop;

	_cleanup_vec_ u32_vec pending = { 0 };
	graph_foreach(latch, latches, header)
		vec_add(&pending, *latch);
	while (pending.count > 0) {
		uint32_t node = find_set(collapsed->sets, pending.items[--pending.count]);
		if (node == header)
			continue;
		collapsed->sets[node] = header;
		if (forest->innermost[node] == NO_NODE)
			forest->innermost[node] = loop;
		else
			forest->loops.items[forest->innermost[node]].parent = loop;
		for (uint32_t edge = collapsed->first_entry[node]; edge != NO_NODE; edge = collapsed->next_entry[edge])
			vec_add(&pending, collapsed->search->other_edges.items[edge].from);
	}
}

/* An edge comes from outside a loop if the common ancestor of its ends precedes the loop's header. */
static void find_side_entries(const struct search *search, struct loop_forest *forest)
{
	_cleanup_free_ uint32_t *least_rank = graph_node_array(forest->loops.count);
	vec_foreach(fork, &search->forks) {
		uint32_t to = search->other_edges.items[fork->to].to, loop = forest->innermost[to];
		if (loop != NO_NODE && forest->loops.items[loop].header == to)
			loop = forest->loops.items[loop].parent;
		if (loop != NO_NODE)
			least_rank[loop] = MIN(least_rank[loop], search->rank[fork->from]);
	}
	for (size_t i = 0; i < forest->loops.count; i++) {
		struct forest_loop *loop = &forest->loops.items[i];
		loop->has_side_entry = least_rank[i] < search->rank[loop->header];
		if (loop->parent != NO_NODE)
			least_rank[loop->parent] = MIN(least_rank[loop->parent], least_rank[i]);
	}
}

static void collapse_loops(const struct search *search, uint32_t node_count, struct loop_forest *forest)
{
	_cleanup_(graph_clear) struct graph latches, forks;
	graph_make_reversed(node_count, &search->back_edges, &latches);
	graph_make(node_count, &search->forks, &forks);
	struct collapsed collapsed = { search, graph_node_array(node_count), graph_node_array(node_count),
				       graph_node_array(search->other_edges.count) };
	for (size_t i = search->preorder.count; i-- > 0;) {
		uint32_t node = search->preorder.items[i];
		graph_foreach(edge, &forks, node)
			admit_edge(&collapsed, *edge);
		if (graph_degree(&latches, node) > 0)
			collapse_loop(&collapsed, &latches, node, forest);
	}
	free(collapsed.sets);
	free(collapsed.first_entry);
	free(collapsed.next_entry);
}

void loop_forest_make(const struct graph *graph, struct loop_forest *ret)
{
	struct search search = { .rank = graph_node_array(graph->node_count) };
	_cleanup_free_ uint32_t *left = graph_node_array(graph->node_count);
	for (uint32_t node = 0; node < graph->node_count; node++)
		if (search.rank[node] == NO_NODE)
			search_from(&search, graph, left, node);

	*ret = (struct loop_forest){ .innermost = graph_node_array(graph->node_count) };
	collapse_loops(&search, graph->node_count, ret);
	find_side_entries(&search, ret);
	free(search.rank);
	vec_free(&search.preorder);
	vec_free(&search.back_edges);
	vec_free(&search.other_edges);
	vec_free(&search.forks);
}

void loop_forest_clear(struct loop_forest *forest)
{
	vec_free(&forest->loops);
	free(forest->innermost);
}
