#include "client/analysis/code/loop_totals.h"

/* The loops that a stack passes through are a list of these, whose tail it shares with its callers. Index 0 ends it. */
struct link {
	uint32_t loop, previous;
	struct totals totals; /* of the stacks whose list starts here */
};

typedef VEC(struct link) link_vec;

void loop_layout_clear(struct loop_layout *loops)
{
	vec_free(&loops->spans);
	vec_free(&loops->outer);
}

uint32_t loop_layout_at(const struct loop_layout *loops, struct profile_location at)
{
	size_t index =
		vec_partition_point(&loops->spans, it->code != at.code ? it->code < at.code : it->end <= at.offset);
	if (index == loops->spans.count)
		return 0;
	const struct loop_span *span = &loops->spans.items[index];
	return span->code == at.code && span->start <= at.offset ? span->loop : 0;
}

/* The list with a loop in it. `known` remembers each answer, so that many stacks with the same loops share one list. */
static uint32_t with_loop(link_vec *links, struct map *known, uint32_t list, uint32_t loop)
{
	uint32_t answer = (uint32_t)map_get(known, list, loop);
	if (answer)
		return answer;
	uint32_t link = list;
	while (link && links->items[link].loop != loop)
		link = links->items[link].previous;
	answer = link ? list : (uint32_t)links->count;
	if (!link)
		vec_add(links, { loop, list });
	map_put(known, list, loop, answer);
	return answer;
}

struct totals *loop_totals_add_up(const struct loop_layout *loops, const struct summary *summary)
{
	const struct profile *profile = summary->profile;
	_cleanup_vec_ link_vec links = { 0 };
	_cleanup_(map_clear) struct map known = { 0 };
	_cleanup_free_ uint32_t *lists = xcalloc(profile->stack_count, sizeof(*lists));
	vec_add(&links, { 0 });
	for (uint32_t id = 1; id < profile->stack_count; id++) {
		struct profile_stack stack = profile_stack(profile, id);
		lists[id] = lists[stack.parent];
		for (uint32_t loop = loop_layout_at(loops, profile_location(profile, stack.location)); loop;
		     loop = loops->outer.items[loop])
			lists[id] = with_loop(&links, &known, lists[id], loop);
	}
	vec_foreach(stack, &summary->sampled_stacks)
		totals_add_row(&links.items[lists[*stack]].totals, &summary->stack_totals, *stack);

	struct totals *totals = xcalloc(loops->outer.count, sizeof(*totals));
	for (size_t i = links.count; i-- > 1;) {
		totals_add(&totals[links.items[i].loop], &links.items[i].totals);
		totals_add(&links.items[links.items[i].previous].totals, &links.items[i].totals);
	}
	return totals;
}
