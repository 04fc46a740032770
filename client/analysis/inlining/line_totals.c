#include "client/analysis/inlining/line_totals.h"

#include "client/analysis/self_place.h"

/* A table that is being added up, by keys that are numbered in the order in which they come. */
struct joiner {
	VEC(struct totals_key) keys;
	VEC(bool) is_approximate;
	struct totals_array totals;
};

static uint32_t innermost_method(struct self_place place, struct profile_frame frame)
{
	return frame.parent ? frame.method : place.method;
}

static struct totals *graded_at(struct graded_table *table, bool is_approximate, uint32_t a, uint32_t b, uint32_t c)
{
	return totals_table_at(is_approximate ? &table->approximate : &table->exact, a, b, c);
}

static void for_each_table(struct line_totals *totals, void (*apply)(struct totals_table *))
{
	struct graded_table *tables[] = { &totals->lines, &totals->methods };
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++) {
		apply(&tables[i]->exact);
		apply(&tables[i]->approximate);
	}
}

void line_totals_find(const struct summary *summary, struct line_totals *ret)
{
	*ret = (struct line_totals){ 0 };
	vec_foreach(site, &summary->sampled_sites) {
		struct self_place place = self_place_at(summary->profile, site->location, site->interpreted_frame);
		struct profile_frame frame = profile_frame(summary->profile, place.frame);
		ret->has_inlining |= frame.parent != 0;
		totals_add_row(graded_at(&ret->methods, place.is_approximate, innermost_method(place, frame), 0, 0),
			       &summary->site_totals, site->row);
		if (frame.line)
			totals_add_row(
				graded_at(&ret->lines, place.is_approximate, frame.method, frame.file, frame.line),
				&summary->site_totals, site->row);
	}
	for_each_table(ret, totals_table_sort);
}

void line_totals_clear(struct line_totals *totals)
{
	for_each_table(totals, totals_table_clear);
}

/* Returns the new row's id plus 1. */
static uint32_t add_key(struct joiner *joiner, struct totals_key key)
{
	vec_add(&joiner->keys, key);
	return totals_array_append(&joiner->totals) + 1;
}

static void join(struct joiner *joiner, uint32_t id, const struct summary *summary, uint32_t row, bool is_approximate)
{
	totals_array_add_row(&joiner->totals, id, &summary->site_totals, row);
	*vec_at(&joiner->is_approximate, id) |= is_approximate;
}

/* Also frees the joiner. */
static void keep_hottest(struct joiner *joiner, size_t wanted, struct joined_table *ret)
{
	_cleanup_vec_ u32_vec ids = { 0 };
	totals_array_find_hottest(&joiner->totals, joiner->keys.items, wanted, &ids);
	vec_foreach(id, &ids) {
		struct joined_row *row =
			vec_add(&ret->hottest, { .key = *vec_at(&joiner->keys, *id),
						 .is_approximate = *vec_at(&joiner->is_approximate, *id) });
		totals_add_row(&row->totals, &joiner->totals, *id);
	}
	ret->row_count = joiner->totals.count;
	for (size_t id = 0; id < ret->row_count; id++)
		totals_add_row(&ret->sum, &joiner->totals, id);
	vec_free(&joiner->keys);
	vec_free(&joiner->is_approximate);
	totals_array_clear(&joiner->totals);
}

/* The id plus 1 of the row of a frame's line. */
static uint32_t find_line(struct joiner *lines, struct map *index, struct profile_frame frame)
{
	uint64_t place = (uint64_t)frame.file << 32 | frame.line;
	uint32_t row = (uint32_t)map_get(index, place, frame.method);
	if (row == 0) {
		row = add_key(lines, (struct totals_key){ { frame.method, frame.file, frame.line } });
		map_put(index, place, frame.method, row);
	}
	return row;
}

void line_totals_find_hottest(const struct summary *summary, struct hottest_lines *ret)
{
	const struct profile *profile = summary->profile;
	struct joiner lines = { .totals = totals_array_make(profile->event_count, 0) };
	struct joiner methods = { .totals = totals_array_make(profile->event_count, 0) };
	_cleanup_(map_clear) struct map line_index = { 0 };
	_cleanup_free_ uint32_t *method_rows = xcalloc(profile->method_names.count, sizeof(uint32_t));
	_cleanup_free_ uint32_t *frame_rows = xcalloc(profile->frame_count, sizeof(uint32_t));
	*ret = (struct hottest_lines){ 0 };
	vec_foreach(site, &summary->sampled_sites) {
		struct self_place place = self_place_at(profile, site->location, site->interpreted_frame);
		struct profile_frame frame = profile_frame(profile, place.frame);
		uint32_t method = innermost_method(place, frame);
		ret->has_inlining |= frame.parent != 0;
		if (method_rows[method] == 0)
			method_rows[method] = add_key(&methods, (struct totals_key){ { method } });
		join(&methods, method_rows[method] - 1, summary, site->row, place.is_approximate);
		if (frame.line == 0)
			continue;
		if (frame_rows[place.frame] == 0)
			frame_rows[place.frame] = find_line(&lines, &line_index, frame);
		join(&lines, frame_rows[place.frame] - 1, summary, site->row, place.is_approximate);
	}
	keep_hottest(&lines, summary->view->top, &ret->lines);
	keep_hottest(&methods, summary->view->top, &ret->methods);
}

void hottest_lines_clear(struct hottest_lines *hottest)
{
	vec_free(&hottest->lines.hottest);
	vec_free(&hottest->methods.hottest);
}

void line_totals_find_interpreted(const struct summary *summary, uint32_t method, struct totals_table *ret)
{
	vec_foreach(site, &summary->sampled_sites) {
		struct self_place place = self_place_at(summary->profile, site->location, site->interpreted_frame);
		if (!place.is_interpreted)
			continue;
		if (method == ASKED_FOR_METHODS ? summary_matches_method(summary, place.method)
						: place.method == method)
			totals_add_row(totals_table_at(ret, place.frame, 0, 0), &summary->site_totals, site->row);
	}
	totals_table_sort(ret);
}
