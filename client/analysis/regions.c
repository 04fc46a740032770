#include "client/analysis/regions.h"

#include "client/analysis/inlining/inlined_match.h"

static int compare_regions(const void *a, const void *b)
{
	const struct region *x = a, *y = b;
	int order = totals_compare(&x->totals, &y->totals);
	return order ? order : COMPARE(x->first_address, y->first_address);
}

static uint32_t instruction_end(const struct profile_code *code, uint32_t offset)
{
	struct cursor bytes = code->bytes;
	struct decoded instruction = { .length = code->size > 0 };
	if (cursor_skip(&bytes, offset) == 0 && bytes.left > 0)
		code->isa->decode(bytes, 0, &instruction);
	return offset + instruction.length;
}

struct region regions_whole(const struct summary *summary, uint32_t code)
{
	struct region region = { .code = code, .end = profile_code(summary->profile, code)->size, .is_whole = true };
	region.first_address = summary->first_addresses[code];
	region.address_count = summary->first_addresses[code + 1] - region.first_address;
	totals_add_row(&region.totals, &summary->code_totals, code);
	return region;
}

/* Every region, in the order of their addresses, in a form that is cheap enough for the thousands that are not shown.
 */
struct outlines {
	u32_vec first_addresses; /* with one more, for the end of the last region */
	struct totals_array totals;
};

static void outlines_clear(struct outlines *outlines)
{
	vec_free(&outlines->first_addresses);
	totals_array_clear(&outlines->totals);
}

static bool is_listed_whole(const struct summary *summary, uint32_t code)
{
	return summary_matches_method(summary, profile_code(summary->profile, code)->method);
}

static void find_outlines(const struct summary *summary, struct outlines *ret)
{
	const struct sampled_address *addresses = summary->sampled_addresses.items;
	*ret = (struct outlines){ .totals = totals_array_make(summary->profile->event_count, 0) };
	totals_array_reserve(&ret->totals, summary->sampled_addresses.count);
	vec_reserve(&ret->first_addresses, summary->sampled_addresses.count + 1);
	bool is_whole = false;
	for (uint32_t i = 0; i < summary->sampled_addresses.count; i++) {
		bool starts_code = i == 0 || addresses[i].code != addresses[i - 1].code;
		if (starts_code)
			is_whole = is_listed_whole(summary, addresses[i].code);
		if (starts_code ||
		    (!is_whole && addresses[i].offset - addresses[i - 1].offset > summary->view->merge_margin_bytes)) {
			vec_add(&ret->first_addresses, i);
			totals_array_append(&ret->totals);
		}
		totals_array_add_row(&ret->totals, ret->totals.count - 1, &summary->site_totals, addresses[i].row);
	}
	vec_add(&ret->first_addresses, (uint32_t)summary->sampled_addresses.count);
}

static struct region region_from(const struct summary *summary, const struct outlines *outlines, size_t id)
{
	const struct sampled_address *addresses = summary->sampled_addresses.items;
	size_t first = outlines->first_addresses.items[id], end = outlines->first_addresses.items[id + 1];
	uint32_t code = addresses[first].code;
	if (is_listed_whole(summary, code))
		return regions_whole(summary, code);
	struct region region = { .code = code,
				 .start = addresses[first].offset,
				 .end = instruction_end(profile_code(summary->profile, code),
							addresses[end - 1].offset),
				 .first_address = first,
				 .address_count = end - first };
	totals_add_row(&region.totals, &outlines->totals, id);
	return region;
}

/* Marks the `wanted` hottest regions, and all that list_hottest() may choose. */
static void choose_regions(const struct summary *summary, const struct outlines *outlines, size_t wanted,
			   bool *is_chosen)
{
	_cleanup_vec_ u32_vec hottest = { 0 };
	totals_array_find_hottest(&outlines->totals, NULL, MAX(wanted, 1), &hottest);
	vec_foreach(id, &hottest)
		is_chosen[*id] = true;
	double total = (double)summary->total.weight[summary->main_event];
	size_t with_bytes = SIZE_MAX;
	for (size_t id = 0; id < outlines->totals.count; id++) {
		double weight = (double)totals_array_weight(&outlines->totals, id, summary->main_event);
		is_chosen[id] |= total > 0 && weight / total > summary->view->hot_threshold;
		uint32_t code = summary->sampled_addresses.items[outlines->first_addresses.items[id]].code;
		if (profile_code(summary->profile, code)->bytes.left > 0 &&
		    (with_bytes == SIZE_MAX || totals_array_compare(&outlines->totals, id, with_bytes) < 0))
			with_bytes = id;
	}
	if (with_bytes != SIZE_MAX)
		is_chosen[with_bytes] = true;
}

static bool is_hot(const struct summary *summary, const struct region *region)
{
	return totals_share(&region->totals, &summary->total, summary->main_event) > summary->view->hot_threshold;
}

static void list_hottest(const struct summary *summary, region_vec *regions)
{
	struct region *hottest_with_bytes = NULL;
	vec_foreach(region, regions) {
		region->is_listed = region == regions->items || is_hot(summary, region);
		if (!hottest_with_bytes && profile_code(summary->profile, region->code)->bytes.left > 0)
			hottest_with_bytes = region;
	}
	/* The hottest region may be the kernel's, which has no bytes. List the hottest that has some too, so that the
	 * report shows instructions. */
	if (hottest_with_bytes)
		hottest_with_bytes->is_listed = true;
}

/* Code that was cut has no table of lines, so only the locations of its samples tell what is inlined there. */
static void find_cut_matches(struct inlined_match *match, struct map *addresses)
{
	const struct profile *profile = match->summary->profile;
	vec_foreach(site, &match->summary->sampled_sites) {
		struct profile_location location = profile_location(profile, site->location);
		if (profile_code(profile, location.code)->is_cut && inlined_match_frame(match, location.frame))
			map_put(addresses, location.code, location.offset, true);
	}
}

static bool has_sample_in_match(struct inlined_match *match, const struct map *cut_matches, const struct region *region)
{
	const struct profile_code *code = profile_code(match->summary->profile, region->code);
	const struct sampled_address *addresses = match->summary->sampled_addresses.items + region->first_address;
	for (size_t i = 0; i < region->address_count; i++)
		if (map_get(cut_matches, region->code, addresses[i].offset) ||
		    inlined_match_frame(match, profile_code_frame(code, addresses[i].offset)))
			return true;
	return false;
}

/* Where lines are approximate, all the samples of an inlined method can seem to be its caller's. So the hot regions of
 * such code are listed if it has the method anywhere, and so is the hottest of them if nothing else is listed. */
static void list_possible_matches(struct inlined_match *match, region_vec *regions, bool has_listed)
{
	const struct summary *summary = match->summary;
	_cleanup_free_ bool *lacks_match = xcalloc(summary->profile->codes.count, sizeof(*lacks_match));
	vec_foreach(region, regions) {
		if (has_listed && !is_hot(summary, region))
			return;
		const struct profile_code *code = profile_code(summary->profile, region->code);
		if (region->is_listed || !code->has_approximate_lines || lacks_match[region->code])
			continue;
		region->is_listed = inlined_match_code(match, code);
		lacks_match[region->code] = !region->is_listed;
		has_listed |= region->is_listed;
	}
}

/* A method's own code is listed whole. Of the code that it is inlined in, which may be far larger, only the regions
 * that have its samples are. */
static void list_matches(const struct summary *summary, region_vec *regions)
{
	_cleanup_(inlined_match_clear) struct inlined_match match = { summary };
	_cleanup_(map_clear) struct map cut_matches = { 0 };
	find_cut_matches(&match, &cut_matches);
	bool has_listed = false;
	vec_foreach(region, regions) {
		region->is_listed = region->is_whole || has_sample_in_match(&match, &cut_matches, region);
		has_listed |= region->is_listed;
	}
	list_possible_matches(&match, regions, has_listed);

	_cleanup_free_ bool *has_tree = xcalloc(summary->profile->codes.count, sizeof(*has_tree));
	vec_foreach(region, regions) {
		region->has_inline_tree = region->is_listed && !has_tree[region->code];
		has_tree[region->code] |= region->is_listed;
	}
}

size_t regions_find(const struct summary *summary, size_t wanted, region_vec *ret)
{
	_cleanup_(outlines_clear) struct outlines outlines;
	find_outlines(summary, &outlines);
	size_t count = outlines.totals.count;
	bool wants_all = wanted >= count || summary->view->method_pattern;
	_cleanup_free_ bool *is_chosen = xcalloc(count, sizeof(*is_chosen));
	if (!wants_all)
		choose_regions(summary, &outlines, wanted, is_chosen);
	for (size_t id = 0; id < count; id++)
		if (wants_all || is_chosen[id])
			vec_add(ret, region_from(summary, &outlines, id));
	vec_sort(ret, compare_regions);
	if (summary->view->method_pattern)
		list_matches(summary, ret);
	else
		list_hottest(summary, ret);
	return count;
}
