#include "client/analysis/regions.h"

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

static void choose_listed(const struct summary *summary, region_vec *regions)
{
	struct region *hottest_with_bytes = NULL;
	vec_foreach(region, regions) {
		if (summary->view->method_pattern)
			region->is_listed = region->is_whole;
		else
			region->is_listed = region == regions->items ||
					    totals_share(&region->totals, &summary->total, summary->main_event) >
						    summary->view->hot_threshold;
		if (!hottest_with_bytes && profile_code(summary->profile, region->code)->bytes.left > 0)
			hottest_with_bytes = region;
	}
	/* The hottest region may be the kernel's, which has no bytes. List the hottest that has some too, so that the
	 * report shows instructions. */
	if (hottest_with_bytes && !summary->view->method_pattern)
		hottest_with_bytes->is_listed = true;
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
	choose_listed(summary, ret);
}

void regions_callers(const struct summary *summary, const struct region *region, struct totals_table *ret)
{
	const struct profile *profile = summary->profile;
	/* Code of size 0, such as the kernel's, has its samples at offset 0 of an empty region. */
	uint32_t end = MAX(region->end, 1);
	vec_foreach(row, &summary->stacks.rows) {
		struct profile_stack stack = profile_stack(profile, row->key[0]);
		struct profile_location location = profile_location(profile, stack.location);
		if (stack.parent && location.code == region->code && location.offset >= region->start &&
		    location.offset < end)
			totals_add(totals_table_at(ret, profile_stack(profile, stack.parent).location, 0, 0),
				   &row->totals);
	}
	totals_table_sort(ret);
}
