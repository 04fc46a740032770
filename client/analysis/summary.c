#include "client/analysis/summary.h"

#include <fnmatch.h>

#include "client/analysis/regions.h"
#include "client/analysis/stacks.h"
#include "client/analysis/warnings.h"
#include "common/quantity.h"

/* The kernel keeps 15 bytes of a name, so a longer one matches by its beginning. */
static bool matches_task(const char *wanted, uint32_t id, const char *name)
{
	enum {
		KERNEL_NAME_BYTES = 15
	};
	uint64_t number;
	if (!wanted)
		return true;
	if (quantity_parse_count(wanted, &number) == 0)
		return number == id;
	return streq(wanted, name) || fnmatch(wanted, name, 0) == 0 ||
	       (strlen(name) == KERNEL_NAME_BYTES && starts_with(wanted, name));
}

static void select_threads(struct summary *summary)
{
	const struct profile *profile = summary->profile;
	summary->is_thread_selected = xcalloc(profile->data->n_threads, sizeof(bool));
	for (uint32_t i = 0; i < profile->data->n_threads; i++) {
		const Hotasm__Thread *thread = profile->data->threads[i];
		const Hotasm__Process *process = profile->data->processes[thread->process];
		if (matches_task(summary->view->thread, thread->tid, profile_string(profile, thread->name)) &&
		    matches_task(summary->view->process, process->pid, profile_string(profile, process->name))) {
			summary->is_thread_selected[i] = true;
			tally_table_at(&summary->threads, i, 0, 0);
		}
	}
}

static uint64_t round_to_bucket(const Hotasm__Profile *data, uint64_t time_ns)
{
	if (time_ns >= data->elapsed_ns || data->bucket_ns == 0)
		return data->elapsed_ns;
	return MIN((time_ns + data->bucket_ns / 2) / data->bucket_ns * data->bucket_ns, data->elapsed_ns);
}

bool summary_selects(const struct summary *summary, size_t row)
{
	const Hotasm__Profile *data = summary->profile->data;
	uint64_t time_ns = data->count_buckets[row] * data->bucket_ns;
	bool is_in_window =
		time_ns >= summary->from_ns && (time_ns < summary->to_ns || summary->view->to_ns == UINT64_MAX);
	return is_in_window && summary->is_thread_selected[data->count_threads[row]];
}

static void choose_main_event(struct summary *summary)
{
	const Hotasm__Profile *data = summary->profile->data;
	summary->main_event = summary->profile->event_count - 1;
	for (size_t row = 0; row < data->n_count_events && summary->main_event > 0; row++)
		if (data->count_samples[row] > 0 && summary_selects(summary, row))
			summary->main_event = MIN(summary->main_event, data->count_events[row]);
}

static double squared_weights(const struct summary *summary, size_t row)
{
	const Hotasm__Profile *data = summary->profile->data;
	if (data->count_events[row] != summary->main_event || data->count_samples[row] == 0)
		return 0;
	double weight = (double)data->count_weights[row];
	return weight * weight / (double)data->count_samples[row];
}

static void add_counts(struct summary *summary)
{
	const Hotasm__Profile *data = summary->profile->data;
	for (size_t row = 0; row < data->n_count_stacks; row++) {
		if (!summary_selects(summary, row))
			continue;
		struct tally *tallies[] = { &summary->total,
					    tally_table_at(&summary->stacks, data->count_stacks[row], 0, 0),
					    tally_table_at(&summary->threads, data->count_threads[row], 0, 0), NULL,
					    NULL };
		if (data->n_count_states) {
			tallies[3] = tally_table_at(&summary->states, data->count_states[row], 0, 0);
			tallies[4] = tally_table_at(&summary->thread_states, data->count_threads[row],
						    data->count_states[row], 0);
		}
		for (size_t i = 0; i < ARRAY_SIZE(tallies) && tallies[i]; i++) {
			tallies[i]->samples[data->count_events[row]] += data->count_samples[row];
			tallies[i]->weight[data->count_events[row]] += data->count_weights[row];
			tallies[i]->squared_weights += squared_weights(summary, row);
		}
	}
	vec_foreach(row, &summary->threads.rows)
		tally_add(tally_table_at(&summary->processes, data->threads[row->key[0]]->process, 0, 0), &row->tally);
}

static void add_location(struct summary *summary, uint32_t location, const struct tally *tally)
{
	const Hotasm__Profile *data = summary->profile->data;
	const Hotasm__Code *code = profile_code_at(summary->profile, location);
	tally_add(tally_table_at(&summary->addresses, data->location_codes[location], data->location_offsets[location],
				 0),
		  tally);
	tally_add(tally_table_at(&summary->methods, code->source, code->method, 0), tally);
	tally_add(tally_table_at(&summary->sources, code->source, 0, 0), tally);
	if (code->has_approximate_lines)
		return;

	uint32_t frame = data->location_frames[location];
	bool is_inlined = frame && data->frame_parents[frame];
	summary->has_inlining |= is_inlined;
	tally_add(tally_table_at(&summary->inlined, is_inlined ? data->frame_methods[frame] : code->method, 0, 0),
		  tally);
	if (frame && data->frame_lines[frame]) {
		summary->has_lines = true;
		tally_add(tally_table_at(&summary->lines, data->frame_methods[frame], data->frame_files[frame],
					 data->frame_lines[frame]),
			  tally);
	}
}

#define SUMMARY_TABLES(s) \
	{ \
		&(s)->stacks, &(s)->addresses, &(s)->methods, &(s)->sources, &(s)->threads, &(s)->processes, \
			&(s)->states, &(s)->thread_states, &(s)->totals, &(s)->lines, &(s)->inlined \
	}

struct summary *summary_new(const struct profile *profile, const struct view *view)
{
	struct summary *summary = xcalloc(1, sizeof(*summary));
	summary->profile = profile;
	summary->view = view;
	summary->from_ns = round_to_bucket(profile->data, view->from_ns);
	summary->to_ns = MAX(round_to_bucket(profile->data, view->to_ns), summary->from_ns);
	select_threads(summary);
	choose_main_event(summary);
	add_counts(summary);
	vec_foreach(row, &summary->stacks.rows)
		add_location(summary, profile->data->stack_locations[row->key[0]], &row->tally);

	struct tally_table *tables[] = SUMMARY_TABLES(summary);
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		if (tables[i] != &summary->stacks && tables[i] != &summary->addresses)
			tally_table_sort(tables[i]);
	if (profile->data->has_stacks)
		stacks_totals(summary, &summary->totals);
	regions_find(summary);
	warnings_find(summary);
	return summary;
}

void summary_free(struct summary *summary)
{
	if (!summary)
		return;
	struct tally_table *tables[] = SUMMARY_TABLES(summary);
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		tally_table_clear(tables[i]);
	vec_foreach(warning, &summary->warnings)
		free(warning->message);
	vec_free(&summary->warnings);
	vec_free(&summary->spots);
	vec_free(&summary->regions);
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

uint64_t summary_lost(const struct summary *summary, size_t event)
{
	const Hotasm__Profile *data = summary->profile->data;
	return event < data->n_events ? data->events[event]->lost : 0;
}
