#include "client/render/groups/phases_report.h"

#include <time.h>

#include "client/render/text_table.h"
#include "common/text.h"

struct phase_row {
	uint32_t phase;
	uint64_t duration_ns;
	struct totals totals;
};

typedef VEC(struct phase_row) phase_row_vec;

static double seconds(uint64_t ns)
{
	return (double)ns / NS_PER_S;
}

/* The phases that have selected time or samples, in the order in which they first began. */
static void find_rows(const struct summary *summary, phase_row_vec *ret)
{
	size_t count = summary->profile->time.phase_names.count;
	_cleanup_free_ uint64_t *durations = xcalloc(count, sizeof(*durations));
	vec_foreach(span, &summary->time.spans)
		durations[span->epoch->phase] += span->end_ns - span->start_ns;
	for (uint32_t phase = PHASE_NONE + 1; phase < count; phase++) {
		const struct totals *totals = totals_table_find(&summary->phases, phase, 0);
		if (!totals && durations[phase] == 0)
			continue;
		struct phase_row *row = vec_add(ret, { phase, durations[phase] });
		if (totals)
			row->totals = *totals;
	}
}

/* Local time. The caller frees it. */
static char *clock_text(uint64_t unix_ns)
{
	time_t time = (time_t)(unix_ns / NS_PER_S);
	struct tm parts;
	char text[64] = "";
	if (localtime_r(&time, &parts))
		strftime(text, sizeof(text), "%F %T", &parts);
	return xstrdup(text);
}

static void print_span(const struct page *page)
{
	const struct profile *profile = page->summary->profile;
	const struct time_selection *time = &page->summary->time;
	_cleanup_free_ char *start = clock_text(time_selection_start_unix_ns(time, profile));
	_cleanup_free_ char *end = clock_text(time_selection_end_unix_ns(time, profile));
	if (profile_time_lacks_start(&profile->time))
		page_paragraph(page, 0, " The profile holds only the last %.3f s of the trial, from %.3f s to %.3f s.",
			       seconds(profile->elapsed_ns), seconds(profile->time.start_ns),
			       seconds(profile->time.end_ns));
	page_paragraph(page, 0, " This report is of %s to %s.", start, end);
}

void text_time_print(const struct page *page)
{
	const struct summary *summary = page->summary;
	const struct profile *profile = summary->profile;
	if (summary->view->phase) {
		_cleanup_free_ char *name = text_sanitize(summary->view->phase);
		page_paragraph(page, 0, " Only the phase \"%s\": %.3f s of %.3f s.", name,
			       seconds(summary->time.duration_ns), seconds(profile->elapsed_ns));
	}
	if (profile_time_lacks_start(&profile->time) || summary->view->last_ns)
		print_span(page);
	if (profile->time.paused_ns > 0)
		page_paragraph(page, 0, " The trial was paused for %.3f s, which its times leave out.",
			       seconds(profile->time.paused_ns));
}

static struct text_row phase_row(const struct page *page, const void *rows, size_t index)
{
	const struct phase_row *row = (const struct phase_row *)rows + index;
	return (struct text_row){ &row->totals, xasprintf("%.3f s", seconds(row->duration_ns)),
				  xstrdup(profile_phase_name(page->summary->profile, row->phase)) };
}

void text_phases_print(const struct page *page)
{
	_cleanup_vec_ phase_row_vec rows = { 0 };
	find_rows(page->summary, &rows);
	if (rows.count == 0)
		return;
	struct totals sum = { 0 };
	vec_foreach(row, &rows)
		totals_add(&sum, &row->totals);
	struct text_table table = { "Phases", "phases", rows.count, phase_row, rows.items, "<before the first mark>" };
	text_table_print(page, &table, &sum);
}

json_t *json_phases(const struct summary *summary)
{
	_cleanup_vec_ phase_row_vec rows = { 0 };
	find_rows(summary, &rows);
	json_t *list = json_array();
	vec_foreach(row, &rows) {
		json_t *object = json_pack("{ss so}", "name", profile_phase_name(summary->profile, row->phase),
					   "seconds", json_seconds(row->duration_ns));
		json_array_append_new(list, json_with_totals(summary, object, &row->totals));
	}
	return list;
}

json_t *json_selected_trial(const struct summary *summary)
{
	const struct profile *profile = summary->profile;
	const struct time_selection *time = &summary->time;
	_cleanup_free_ char *phase = summary->view->phase ? text_sanitize(summary->view->phase) : NULL;
	json_t *object = json_trial(profile->trial, time->duration_ns, profile->trial->delay_ns + time->from_ns);
	json_object_update_new(object, json_pack("{ss? so so so so}", "selected_phase", phase, "paused_seconds",
						 json_seconds(profile->time.paused_ns), "dropped_seconds",
						 json_seconds(profile->time.start_ns), "from_unix_ms",
						 json_count(time_selection_start_unix_ns(time, profile) / NS_PER_MS),
						 "to_unix_ms",
						 json_count(time_selection_end_unix_ns(time, profile) / NS_PER_MS)));
	return object;
}
