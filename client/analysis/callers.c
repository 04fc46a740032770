#include "client/analysis/callers.h"

void callers_find(const struct summary *summary, const struct call_tree *tree, const struct region *region,
		  struct totals_table *ret)
{
	/* Code of size 0, such as the kernel's, has its samples at offset 0 of an empty region. */
	uint32_t end = MAX(region->end, 1);
	for (uint32_t id = tree->first_sampled[region->code]; id != 0; id = tree->nodes[id].next_sampled) {
		uint32_t offset = profile_location(tree->profile, tree->nodes[id].location).offset;
		if (tree->nodes[id].parent == 0 || offset < region->start || offset >= end)
			continue;
		const struct call_node *caller = &tree->nodes[tree->nodes[id].parent];
		totals_add_row(totals_table_at(ret, caller->location, caller->is_approximate, 0),
			       &summary->stack_totals, id);
	}
	totals_table_sort(ret);
}
