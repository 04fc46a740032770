#include "client/analysis/sites.h"

#include "client/analysis/self_place.h"
#include "common/prefetch.h"

typedef VEC(struct sampled_site) site_vec;

/* Stacks are in the order of their first samples, so this is the one walk that jumps about in memory. */
static void find_sites(struct summary *summary, site_vec *ret)
{
	const struct profile *profile = summary->profile;
	struct totals_array *totals = &summary->site_totals;
	*totals = totals_array_make(profile->event_count, profile->location_count);
	_cleanup_free_ bool *is_sampled = xcalloc(profile->location_count, sizeof(*is_sampled));
	vec_foreach(id, &summary->sampled_stacks) {
		uint32_t later = profile_stack(profile, *vec_ahead(&summary->sampled_stacks, id)).location;
		__builtin_prefetch(totals_array_row(totals, later));
		struct profile_stack stack = profile_stack(profile, *id);
		uint32_t frame = stack.parent ? self_place_interpreted_frame(profile, stack) : 0;
		uint32_t row = frame ? totals_array_append(totals) : stack.location;
		totals_array_add_row(totals, row, &summary->stack_totals, *id);
		if (frame)
			vec_add(ret, { stack.location, frame, row });
		else
			is_sampled[stack.location] = true;
	}
	vec_reserve(ret, MIN(summary->sampled_stacks.count, profile->location_count));
	for (uint32_t location = 0; location < profile->location_count; location++)
		if (is_sampled[location])
			ret->items[ret->count++] = (struct sampled_site){ location, 0, location };
}

static int compare_offsets(const void *a, const void *b, void *offsets)
{
	const struct sampled_site *x = a, *y = b;
	int order = COMPARE(((const uint32_t *)offsets)[x->location], ((const uint32_t *)offsets)[y->location]);
	return order ? order : COMPARE(x->row, y->row);
}

/* In a profile that was written at once, most codes have their sites in order already. */
static void sort_by_offset(const struct profile *profile, struct sampled_site *sites, size_t count)
{
	uint32_t *offsets = profile->data->location_offsets;
	size_t sorted = 1;
	while (sorted < count && offsets[sites[sorted - 1].location] <= offsets[sites[sorted].location])
		sorted++;
	if (sorted < count)
		qsort_r(sites, count, sizeof(*sites), compare_offsets, offsets);
}

static void add_sites(struct summary *summary)
{
	const struct profile *profile = summary->profile;
	const uint32_t *codes = profile->data->location_codes;
	_cleanup_vec_ site_vec sites = { 0 };
	find_sites(summary, &sites);

	_cleanup_free_ uint32_t *next = xcalloc(profile->codes.count + 1, sizeof(*next)); /* by code */
	vec_foreach(site, &sites)
		next[codes[site->location] + 1UL]++;
	for (size_t code = 1; code < profile->codes.count; code++)
		next[code] += next[code - 1];
	vec_reserve(&summary->sampled_sites, sites.count);
	summary->sampled_sites.count = sites.count;
	vec_foreach(site, &sites)
		summary->sampled_sites.items[next[codes[site->location]]++] = *site;
	for (size_t code = 0, first = 0; code < profile->codes.count; first = next[code++])
		sort_by_offset(profile, summary->sampled_sites.items + first, next[code] - first);
}

/* *is_sum says whether the last address has a row of its own, and not that of its only site. */
static void add_address(struct summary *summary, struct profile_location location, uint32_t row, bool *is_sum)
{
	struct totals_array *totals = &summary->site_totals;
	struct sampled_address *end = summary->sampled_addresses.items + summary->sampled_addresses.count;
	struct sampled_address *last = summary->sampled_addresses.count > 0 ? end - 1 : NULL;
	if (!last || last->code != location.code || last->offset != location.offset) {
		*end = (struct sampled_address){ location.code, location.offset, row };
		summary->sampled_addresses.count++;
		summary->first_addresses[location.code + 1UL]++;
		*is_sum = false;
		return;
	}
	if (!*is_sum) {
		uint32_t sum = totals_array_append(totals);
		totals_array_add_row(totals, sum, totals, last->row);
		last->row = sum;
		*is_sum = true;
	}
	totals_array_add_row(totals, last->row, totals, row);
}

void sites_add_up(struct summary *summary)
{
	const struct profile *profile = summary->profile;
	add_sites(summary);
	vec_reserve(&summary->sampled_addresses, summary->sampled_sites.count);
	summary->first_addresses = xcalloc(profile->codes.count + 1, sizeof(*summary->first_addresses));
	struct totals *method_totals = NULL;
	uint32_t last_origin = 0, last_method = 0;
	bool is_sum = false;
	vec_foreach(site, &summary->sampled_sites) {
		struct profile_location location = profile_location(profile, site->location);
		uint32_t origin = profile_code(profile, location.code)->origin;
		uint32_t method = self_place_at(profile, site->location, site->interpreted_frame).method;
		if (!method_totals || origin != last_origin || method != last_method)
			method_totals = totals_table_at(&summary->methods, origin, method, 0);
		last_origin = origin;
		last_method = method;
		totals_add_row(method_totals, &summary->site_totals, site->row);
		totals_array_add_row(&summary->code_totals, location.code, &summary->site_totals, site->row);
		add_address(summary, location, site->row, &is_sum);
	}
	for (size_t code = 0; code < profile->codes.count; code++)
		summary->first_addresses[code + 1] += summary->first_addresses[code];
	vec_foreach(row, &summary->methods.rows)
		totals_add(totals_table_at(&summary->origins, row->key[0], 0, 0), &row->totals);
}
