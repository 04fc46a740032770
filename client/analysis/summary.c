#include "client/analysis/summary.h"

#include "client/analysis/self_place.h"
#include "common/prefetch.h"

bool summary_matches_process(const struct summary *summary, const struct profile_process *process)
{
	return thread_selection_has_process(summary->profile, summary->view, process);
}

bool summary_matches_method(const struct summary *summary, uint32_t method)
{
	const char *name = profile_method(summary->profile, method);
	if (!summary->view->method_pattern)
		return false;
	return view_asks_for_method(summary->view, name) ||
	       view_asks_for_method(summary->view, short_names_get(summary->names, name));
}

static void select_threads(struct summary *summary)
{
	const struct profile *profile = summary->profile;
	summary->is_thread_selected = xcalloc(profile->threads.count, sizeof(bool));
	summary->selection = thread_selection_make(profile, summary->view, summary->is_thread_selected);
}

static void choose_main_event(struct summary *summary)
{
	const struct profile *profile = summary->profile;
	summary->main_event = profile->event_count - 1;
	for (size_t row = 0; row < profile->count_rows && summary->main_event > 0; row++) {
		struct profile_count count = profile_count(profile, row);
		if (count.samples > 0 && summary_selects(summary, &count))
			summary->main_event = MIN(summary->main_event, count.event);
	}
}

static inline double squared_weights_of(const struct summary *summary, const struct profile_count *count)
{
	if (count->event != summary->main_event || count->samples == 0)
		return 0;
	return (double)count->weight * (double)count->weight / (double)count->samples;
}

static inline void add_count(const struct summary *summary, struct totals *to, const struct profile_count *count)
{
	to->samples[count->event] += count->samples;
	to->weight[count->event] += count->weight;
	to->squared_weights += squared_weights_of(summary, count);
}

/* Of a thread without samples in a phase, it is not known that it was even there. */
static void add_threads(struct summary *summary, const struct totals_array *threads)
{
	for (uint32_t i = 0; i < summary->profile->threads.count; i++) {
		struct totals totals = { 0 };
		totals_add_row(&totals, threads, i);
		if (!summary->is_thread_selected[i] || (summary->time.has_other_phases && totals_are_empty(&totals)))
			continue;
		*totals_table_at(&summary->threads, i, 0, 0) = totals;
		totals_add(&summary->total, &totals);
		uint32_t process = profile_thread(summary->profile, i)->process;
		totals_add(totals_table_at(&summary->processes, process, 0, 0), &totals);
	}
}

static void add_counts(struct summary *summary)
{
	const struct profile *profile = summary->profile;
	_cleanup_free_ bool *is_sampled = xcalloc(profile->stack_count, sizeof(*is_sampled));
	_cleanup_(totals_array_clear) struct totals_array threads =
		totals_array_make(profile->event_count, profile->threads.count);
	u32_vec *sampled = &summary->sampled_stacks;
	vec_reserve(sampled, MIN(profile->stack_count, profile->count_rows) + 1);
	for (size_t row = 0; row < profile->count_rows; row++) {
		struct profile_count count = profile_count(profile, row);
		summary->recorded.samples[count.event] += count.samples;
		summary->recorded.weight[count.event] += count.weight;
		if (!summary_selects(summary, &count))
			continue;
		double squares = squared_weights_of(summary, &count);
		totals_array_add_samples(&threads, count.thread, count.event, count.samples, count.weight, squares);
		totals_array_add_samples(&summary->stack_totals, count.stack, count.event, count.samples, count.weight,
					 squares);
		/* No branch could foresee whether a stack is new. */
		sampled->items[sampled->count] = count.stack;
		sampled->count += !is_sampled[count.stack];
		is_sampled[count.stack] = true;
		if (profile->has_states) {
			add_count(summary, totals_table_at(&summary->states, count.state, 0, 0), &count);
			add_count(summary, totals_table_at(&summary->thread_states, count.thread, count.state, 0),
				  &count);
		}
	}
	add_threads(summary, &threads);
}

static void add_containers(struct summary *summary)
{
	vec_foreach(row, &summary->processes.rows) {
		uint32_t container = profile_process(summary->profile, row->key[0])->container;
		if (!totals_are_empty(&row->totals))
			totals_add(totals_table_at(&summary->containers, container, 0, 0), &row->totals);
	}
}

static void add_phases(struct summary *summary)
{
	const struct profile *profile = summary->profile;
	for (size_t row = 0; row < profile->count_rows; row++) {
		struct profile_count count = profile_count(profile, row);
		uint32_t phase = profile->time.epochs.items[count.epoch].phase;
		if (summary_selects(summary, &count))
			add_count(summary, totals_table_at(&summary->phases, phase, 0, 0), &count);
	}
}

static void add_java_states(struct summary *summary)
{
	const struct profile *profile = summary->profile;
	_cleanup_(totals_table_clear) struct totals_table waiting_stacks = { 0 };
	for (size_t row = 0; row < profile->count_rows; row++) {
		struct profile_count count = profile_count(profile, row);
		if (!count.java_state || !summary_selects(summary, &count))
			continue;
		add_count(summary, totals_table_at(&summary->java_states, count.java_state, 0, 0), &count);
		add_count(summary, totals_table_at(&summary->thread_java_states, count.thread, count.java_state, 0),
			  &count);
		if (profile_count_is_waiting(profile, &count))
			add_count(summary, totals_table_at(&waiting_stacks, count.stack, count.java_state, 0), &count);
	}
	vec_foreach(row, &waiting_stacks.rows)
		java_waits_add(&summary->java_waits, profile, row->key[0], row->key[1], &row->totals);
	totals_table_sort(&summary->java_waits.totals);
}

typedef VEC(struct sampled_site) site_vec;

/* Stacks are in the order of their first samples, so this is the one walk that jumps about in memory. */
static void find_sites(struct summary *summary, site_vec *ret)
{
	const struct profile *profile = summary->profile;
	struct totals_array *totals = &summary->site_totals;
	/* With some room for further rows, since to grow it would copy it. */
	*totals = totals_array_make(profile->event_count, profile->location_count + profile->location_count / 8);
	totals->count = profile->location_count;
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
	size_t count = summary->sampled_addresses.count;
	struct sampled_address *last = count > 0 ? &summary->sampled_addresses.items[count - 1] : NULL;
	if (!last || last->code != location.code || last->offset != location.offset) {
		vec_add(&summary->sampled_addresses, { location.code, location.offset, row });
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

/* Goes from stacks to the places in code where they end, and adds those up by address, code, method and origin. */
static void add_places(struct summary *summary)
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

#define SUMMARY_TABLES(s) \
	{ \
		&(s)->methods, &(s)->origins, &(s)->threads, &(s)->processes, &(s)->states, &(s)->thread_states, \
			&(s)->java_states, &(s)->thread_java_states, &(s)->containers, &(s)->phases \
	}

struct summary *summary_new(const struct profile *profile, const struct view *view)
{
	struct summary *summary = xcalloc(1, sizeof(*summary));
	summary->profile = profile;
	summary->view = view;
	time_selection_make(profile, view, &summary->time);
	summary->names = short_names_new(profile, view);
	summary->stack_totals = totals_array_make(profile->event_count, profile->stack_count);
	summary->code_totals = totals_array_make(profile->event_count, profile->codes.count);
	select_threads(summary);
	choose_main_event(summary);
	add_counts(summary);
	if (profile->has_containers)
		add_containers(summary);
	if (profile_time_has_phases(&profile->time))
		add_phases(summary);
	if (summary->profile->has_states)
		add_java_states(summary);
	callees_find(profile, &summary->sampled_stacks, &summary->stack_totals, &summary->callees);
	add_places(summary);

	struct totals_table *tables[] = SUMMARY_TABLES(summary);
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		totals_table_sort(tables[i]);
	return summary;
}

void summary_free(struct summary *summary)
{
	if (!summary)
		return;
	struct totals_table *tables[] = SUMMARY_TABLES(summary);
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		totals_table_clear(tables[i]);
	callees_clear(&summary->callees);
	vec_free(&summary->sampled_sites);
	vec_free(&summary->sampled_addresses);
	free(summary->first_addresses);
	totals_array_clear(&summary->site_totals);
	vec_free(&summary->sampled_stacks);
	totals_array_clear(&summary->stack_totals);
	totals_array_clear(&summary->code_totals);
	short_names_free(summary->names);
	java_waits_clear(&summary->java_waits);
	time_selection_clear(&summary->time);
	free(summary->is_thread_selected);
	free(summary);
}

uint64_t summary_samples(const struct summary *summary)
{
	uint64_t samples = 0;
	for (size_t i = 0; i < summary->profile->event_count; i++)
		samples += summary->total.samples[i];
	return samples;
}
