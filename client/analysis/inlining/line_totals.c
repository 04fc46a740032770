#include "client/analysis/inlining/line_totals.h"

#include "client/analysis/self_place.h"

static void add_apart(struct graded_table *table, bool is_approximate, const uint32_t key[3],
		      const struct totals *totals)
{
	struct totals_table *grade = is_approximate ? &table->approximate : &table->exact;
	totals_add(totals_table_at(grade, key[0], key[1], key[2]), totals);
}

static void add_joined(struct graded_table *table, bool is_approximate, const uint32_t key[3],
		       const struct totals *totals)
{
	totals_add(totals_table_at(&table->all, key[0], key[1], key[2]), totals);
	if (is_approximate)
		map_put(&table->approximate_keys, (uint64_t)key[0] << 32 | key[1], key[2], true);
}

static void for_each_table(struct line_totals *totals, void (*apply)(struct totals_table *))
{
	struct graded_table *tables[] = { &totals->lines, &totals->methods };
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++) {
		apply(&tables[i]->exact);
		apply(&tables[i]->approximate);
		apply(&tables[i]->all);
	}
}

static void find(const struct summary *summary, __typeof__(add_apart) *add, struct line_totals *ret)
{
	*ret = (struct line_totals){ 0 };
	vec_foreach(row, &summary->stacks.rows) {
		struct self_place place = self_place_of(summary->profile, row->key[0]);
		struct profile_frame frame = profile_frame(summary->profile, place.frame);
		uint32_t method = frame.parent ? frame.method : place.method;
		ret->has_inlining |= frame.parent != 0;
		add(&ret->methods, place.is_approximate, (uint32_t[3]){ method }, &row->totals);
		if (frame.line)
			add(&ret->lines, place.is_approximate, (uint32_t[3]){ frame.method, frame.file, frame.line },
			    &row->totals);
	}
	for_each_table(ret, totals_table_sort);
}

void line_totals_find(const struct summary *summary, struct line_totals *ret)
{
	find(summary, add_apart, ret);
}

void line_totals_find_joined(const struct summary *summary, struct line_totals *ret)
{
	find(summary, add_joined, ret);
}

void line_totals_clear(struct line_totals *totals)
{
	for_each_table(totals, totals_table_clear);
	map_clear(&totals->lines.approximate_keys);
	map_clear(&totals->methods.approximate_keys);
}

bool graded_table_is_approximate(const struct graded_table *table, const struct totals_row *row)
{
	return map_get(&table->approximate_keys, (uint64_t)row->key[0] << 32 | row->key[1], row->key[2]);
}

void line_totals_find_interpreted(const struct summary *summary, uint32_t method, struct totals_table *ret)
{
	vec_foreach(row, &summary->stacks.rows) {
		struct self_place place = self_place_of(summary->profile, row->key[0]);
		if (!place.is_interpreted)
			continue;
		if (method == ASKED_FOR_METHODS ? summary_matches_method(summary, place.method)
						: place.method == method)
			totals_add(totals_table_at(ret, place.frame, 0, 0), &row->totals);
	}
	totals_table_sort(ret);
}
