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
	region.first_address = vec_partition_point(&summary->sampled_addresses, it->code < code);
	region.address_count =
		vec_partition_point(&summary->sampled_addresses, it->code <= code) - region.first_address;
	for (size_t i = 0; i < region.address_count; i++)
		totals_add(&region.totals, summary->sampled_addresses.items[region.first_address + i].totals);
	return region;
}

static struct region region_from(const struct summary *summary, size_t first)
{
	const struct sampled_address *addresses = summary->sampled_addresses.items;
	struct region region = { .code = addresses[first].code,
				 .start = addresses[first].offset,
				 .first_address = first };
	uint32_t last = region.start;
	for (size_t i = first; i < summary->sampled_addresses.count && addresses[i].code == region.code &&
			       addresses[i].offset - last <= summary->view->merge_margin_bytes;
	     i++) {
		last = addresses[i].offset;
		region.address_count++;
		totals_add(&region.totals, addresses[i].totals);
	}
	region.end = instruction_end(profile_code(summary->profile, region.code), last);
	return region;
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

static bool has_sample_in_match(struct inlined_match *match, const struct region *region)
{
	const struct profile_code *code = profile_code(match->summary->profile, region->code);
	const struct sampled_address *addresses = match->summary->sampled_addresses.items + region->first_address;
	for (size_t i = 0; i < region->address_count; i++)
		if (inlined_match_frame(match, profile_code_frame(code, addresses[i].offset)))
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
	bool has_listed = false;
	vec_foreach(region, regions) {
		region->is_listed = region->is_whole || has_sample_in_match(&match, region);
		has_listed |= region->is_listed;
	}
	list_possible_matches(&match, regions, has_listed);

	_cleanup_free_ bool *has_tree = xcalloc(summary->profile->codes.count, sizeof(*has_tree));
	vec_foreach(region, regions) {
		region->has_inline_tree = region->is_listed && !has_tree[region->code];
		has_tree[region->code] |= region->is_listed;
	}
}

void regions_find(const struct summary *summary, region_vec *ret)
{
	for (size_t i = 0; i < summary->sampled_addresses.count;) {
		uint32_t code = summary->sampled_addresses.items[i].code;
		bool is_whole = summary_matches_method(summary, profile_code(summary->profile, code)->method);
		struct region region = is_whole ? regions_whole(summary, code) : region_from(summary, i);
		vec_add(ret, region);
		i += region.address_count;
	}
	vec_sort(ret, compare_regions);
	if (summary->view->method_pattern)
		list_matches(summary, ret);
	else
		list_hottest(summary, ret);
}
