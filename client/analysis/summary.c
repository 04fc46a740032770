#include "client/analysis/summary.h"

#include "client/analysis/sites.h"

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
	sites_add_up(summary);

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
