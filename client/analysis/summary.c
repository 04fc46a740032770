#include "client/analysis/summary.h"

#include "client/analysis/self_place.h"

bool summary_matches_process(const struct summary *summary, const struct profile_process *process)
{
	return thread_selection_has_process(summary->view, process);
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
	for (uint32_t i = 0; i < profile->threads.count; i++)
		if (summary->is_thread_selected[i])
			totals_table_at(&summary->threads, i, 0, 0);
}

static uint64_t round_to_bucket(const struct profile *profile, uint64_t time_ns)
{
	if (time_ns >= profile->elapsed_ns || profile->bucket_ns == 0)
		return profile->elapsed_ns;
	return MIN((time_ns + profile->bucket_ns / 2) / profile->bucket_ns * profile->bucket_ns, profile->elapsed_ns);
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

static void add_count(const struct summary *summary, struct totals *to, const struct profile_count *count)
{
	to->samples[count->event] += count->samples;
	to->weight[count->event] += count->weight;
	if (count->event == summary->main_event && count->samples > 0)
		to->squared_weights += (double)count->weight * (double)count->weight / (double)count->samples;
}

static void add_counts(struct summary *summary)
{
	const struct profile *profile = summary->profile;
	for (size_t row = 0; row < profile->count_rows; row++) {
		struct profile_count count = profile_count(profile, row);
		if (!summary_selects(summary, &count))
			continue;
		add_count(summary, &summary->total, &count);
		add_count(summary, totals_table_at(&summary->stacks, count.stack, 0, 0), &count);
		add_count(summary, totals_table_at(&summary->threads, count.thread, 0, 0), &count);
		if (profile->has_states) {
			add_count(summary, totals_table_at(&summary->states, count.state, 0, 0), &count);
			add_count(summary, totals_table_at(&summary->thread_states, count.thread, count.state, 0),
				  &count);
		}
	}
	vec_foreach(row, &summary->threads.rows) {
		uint32_t process = profile_thread(profile, row->key[0])->process;
		totals_add(totals_table_at(&summary->processes, process, 0, 0), &row->totals);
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

static void add_location(struct summary *summary, uint32_t stack, const struct totals *totals)
{
	uint32_t id = profile_stack(summary->profile, stack).location;
	uint32_t method = self_place_of(summary->profile, stack).method;
	struct profile_location location = profile_location(summary->profile, id);
	const struct profile_code *code = profile_code(summary->profile, location.code);
	vec_add(&summary->sampled_addresses, { location.code, location.offset, totals });
	totals_add(totals_table_at(&summary->methods, code->origin, method, 0), totals);
	totals_add(totals_table_at(&summary->origins, code->origin, 0, 0), totals);
}

static int compare_addresses(const void *a, const void *b)
{
	const struct sampled_address *x = a, *y = b;
	return x->code != y->code ? COMPARE(x->code, y->code) : COMPARE(x->offset, y->offset);
}

/* Sorts the addresses, of which there is one for each stack, and makes one of those that are equal. */
static void join_addresses(struct summary *summary)
{
	vec_sort(&summary->sampled_addresses, compare_addresses);
	struct sampled_address *addresses = summary->sampled_addresses.items;
	size_t count = summary->sampled_addresses.count, kept = 0;
	struct totals *next_sum = summary->shared_totals = xcalloc(count / 2, sizeof(struct totals));
	for (size_t first = 0, end; first < count; first = end) {
		for (end = first + 1; end < count && compare_addresses(&addresses[first], &addresses[end]) == 0;)
			end++;
		struct sampled_address joined = addresses[first];
		if (end > first + 1) {
			for (size_t i = first; i < end; i++)
				totals_add(next_sum, addresses[i].totals);
			joined.totals = next_sum++;
		}
		addresses[kept++] = joined;
	}
	summary->sampled_addresses.count = kept;
}

#define SUMMARY_TABLES(s) \
	{ \
		&(s)->stacks, &(s)->methods, &(s)->origins, &(s)->threads, &(s)->processes, &(s)->states, \
			&(s)->thread_states, &(s)->java_states, &(s)->thread_java_states \
	}

struct summary *summary_new(const struct profile *profile, const struct view *view)
{
	struct summary *summary = xcalloc(1, sizeof(*summary));
	summary->profile = profile;
	summary->view = view;
	summary->from_ns = round_to_bucket(profile, view->from_ns);
	summary->to_ns = MAX(round_to_bucket(profile, view->to_ns), summary->from_ns);
	summary->names = short_names_new(profile, view);
	summary->stacks = totals_table_of_ids(profile->stack_count);
	summary->threads = totals_table_of_ids(profile->threads.count);
	summary->origins = totals_table_of_ids(profile->strings.count);
	select_threads(summary);
	choose_main_event(summary);
	add_counts(summary);
	if (summary->profile->has_states)
		add_java_states(summary);
	callees_find(profile, &summary->stacks, &summary->callees);
	vec_foreach(row, &summary->stacks.rows)
		add_location(summary, row->key[0], &row->totals);

	struct totals_table *tables[] = SUMMARY_TABLES(summary);
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		if (tables[i] != &summary->stacks)
			totals_table_sort(tables[i]);
	join_addresses(summary);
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
	vec_free(&summary->sampled_addresses);
	free(summary->shared_totals);
	short_names_free(summary->names);
	java_waits_clear(&summary->java_waits);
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
