#include "client/analysis/regions.h"

#include <fnmatch.h>

static int compare_spots(const void *a, const void *b)
{
	const struct spot *x = a, *y = b;
	return x->code != y->code ? COMPARE(x->code, y->code) : COMPARE(x->offset, y->offset);
}

static int compare_regions(const void *a, const void *b)
{
	const struct region *x = a, *y = b;
	int order = tally_compare(&x->tally, &y->tally);
	return order ? order : COMPARE(x->first_spot, y->first_spot);
}

static bool is_asked_for(const struct summary *summary, const Hotasm__Code *code)
{
	const char *pattern = summary->view->method_pattern, *name = profile_method(summary->profile, code->method);
	return pattern && (strstr(name, pattern) || fnmatch(pattern, name, 0) == 0);
}

static uint32_t instruction_end(const Hotasm__Code *code, uint32_t offset)
{
	struct cursor bytes = cursor_of(code->data.data, code->data.len);
	struct decoded instruction = { .length = code->size > 0 };
	if (cursor_skip(&bytes, offset) == 0 && bytes.left > 0)
		disasm_decode(code->is_32_bit ? DISASM_32_BIT : DISASM_64_BIT, bytes, 0, &instruction);
	return offset + instruction.length;
}

struct region regions_whole(const struct summary *summary, uint32_t code)
{
	struct region region = { .code = code, .end = summary->profile->data->codes[code]->size, .is_whole = true };
	region.first_spot = vec_partition_point(&summary->spots, it->code < code);
	region.spot_count = vec_partition_point(&summary->spots, it->code <= code) - region.first_spot;
	for (size_t i = 0; i < region.spot_count; i++)
		tally_add(&region.tally, summary->spots.items[region.first_spot + i].tally);
	return region;
}

static struct region region_from(const struct summary *summary, size_t first)
{
	const struct spot *spots = summary->spots.items;
	struct region region = { .code = spots[first].code, .start = spots[first].offset, .first_spot = first };
	uint32_t last = region.start;
	for (size_t i = first; i < summary->spots.count && spots[i].code == region.code &&
			       spots[i].offset - last <= summary->view->merge_margin_bytes;
	     i++) {
		last = spots[i].offset;
		region.spot_count++;
		tally_add(&region.tally, spots[i].tally);
	}
	region.end = instruction_end(summary->profile->data->codes[region.code], last);
	return region;
}

static void choose_listed(struct summary *summary)
{
	struct region *hottest_with_bytes = NULL;
	vec_foreach(region, &summary->regions) {
		if (summary->view->method_pattern)
			region->is_listed = region->is_whole;
		else
			region->is_listed = region == summary->regions.items ||
					    tally_share(&region->tally, &summary->total, summary->main_event) >
						    summary->view->hot_threshold;
		if (!hottest_with_bytes && summary->profile->data->codes[region->code]->data.len > 0)
			hottest_with_bytes = region;
	}
	/* When the kernel is hottest, there should still be some instructions to read. */
	if (hottest_with_bytes && !summary->view->method_pattern)
		hottest_with_bytes->is_listed = true;
}

void regions_find(struct summary *summary)
{
	vec_foreach(row, &summary->addresses.rows)
		vec_add(&summary->spots, { row->key[0], row->key[1], &row->tally });
	vec_sort(&summary->spots, compare_spots);
	for (size_t i = 0; i < summary->spots.count;) {
		uint32_t code = summary->spots.items[i].code;
		bool is_whole = is_asked_for(summary, summary->profile->data->codes[code]);
		i += vec_add(&summary->regions, is_whole ? regions_whole(summary, code) : region_from(summary, i))
			     ->spot_count;
	}
	vec_sort(&summary->regions, compare_regions);
	choose_listed(summary);
}
