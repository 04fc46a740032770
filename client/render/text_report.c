/* --format text, laid out like the output of JMH's perfasm: a header, the listings of the hot regions, the tables, and
 * the warnings. */

#include "client/analysis/source/source_files.h"
#include "client/render/code/code_sections.h"
#include "client/render/counters_report.h"
#include "client/render/groups/containers_report.h"
#include "client/render/groups/phases_report.h"
#include "client/render/java/allocation_report.h"
#include "client/render/java/history_report.h"
#include "client/render/java/java_states_report.h"
#include "client/render/render.h"
#include "client/render/sections.h"
#include "client/render/text_listing.h"
#include "client/render/text_table.h"
#include "common/trial_names.h"

static void print_header(const struct page *page)
{
	const struct summary *summary = page->summary;
	const struct profile *profile = summary->profile;
	const Hotasm__Trial *trial = profile->trial;
	FILE *out = page->out;

	_cleanup_free_ char *events = xstrdup("");
	for (size_t i = 0; i < profile->event_count; i++) {
		_cleanup_free_ char *before = events;
		events = xasprintf("%s%s%s", before, i ? "," : "", trial->events[i]);
	}
	_cleanup_free_ char *rate = trial->frequency_hz ? xasprintf("at %u Hz", trial->frequency_hz)
							: xasprintf("every %" PRIu64, trial->period);
	_cleanup_free_ char *target = target_text(profile);
	page_paragraph(page, 0, "Trial %" PRIu64 "%s%s%s: %s, %s %s for %.3f s, %s", trial->id,
		       trial->name[0] ? " \"" : "", trial->name, trial->name[0] ? "\"" : "", target, events, rate,
		       (double)summary->time.duration_ns / NS_PER_S, end_name(trial->end));
	text_time_print(page);

	fprintf(out, "Perf output processed (skipped %.3f seconds):\n",
		(double)(trial->delay_ns + summary->time.from_ns) / NS_PER_S);
	for (size_t i = 0; i < profile->event_count; i++)
		page_paragraph(page, 0, " Column %zu: %s (%" PRIu64 " events)", i + 1, trial->events[i],
			       summary->total.samples[i]);

	uint32_t precise = profile->events[summary->main_event].precise;
	if (precise >= 2)
		page_paragraph(page, 0, " Backend: %s. Samples are precise (level %u).", backend_name(trial->backend),
			       precise);
	else
		page_paragraph(
			page, 0,
			" Backend: %s. Samples are not precise: they tend to land just after the slow instruction.",
			backend_name(trial->backend));
	if (summary->view->counts == COUNTS_PER_OPERATION)
		page_paragraph(page, 0, " Counts are per operation, of %" PRIu64 "; those of a clock are nanoseconds.",
			       summary->view->operations);
	fputc('\n', out);
}

static void print_listed_regions(const struct page *page, const struct analysis *analysis)
{
	const struct summary *summary = page->summary;
	if (summary->view->method_pattern)
		fputs("Methods that match --method:\n\n", page->out);
	else
		fprintf(page->out, "Hottest code regions (>%.2f%% \"%s\" events):\n\n",
			100 * summary->view->hot_threshold, summary->profile->trial->events[summary->main_event]);

	_cleanup_(told_histories_clear) struct told_histories told = { 0 };
	size_t number = 0;
	vec_foreach(region, &analysis->regions) {
		if (!region->is_listed)
			continue;
		page_heading(page, "Hottest Region %zu", ++number);
		text_listing_print(page, region);
		page_rule(page);
		page_counts(page, &region->totals, false);
		fprintf(page->out, "  <total for region %zu>\n", number);
		if (summary->profile->has_stacks)
			text_callers_print(page, region);
		fputc('\n', page->out);
		if (summary->view->method_pattern)
			text_history_print(page, profile_code(summary->profile, region->code), &told);
		text_inline_tree_print(page, region);
	}
	text_interpreted_print(page);
}

static char *copy_string(const struct page *page, uint32_t string)
{
	return xstrdup(profile_string(page->summary->profile, string));
}

static struct text_row region_row(const struct page *page, const void *rows, size_t index)
{
	const struct region *region = (const struct region *)rows + index;
	return (struct text_row){ &region->totals,
				  copy_string(page, profile_code(page->summary->profile, region->code)->origin),
				  page_region_text(page, region) };
}

static struct text_row method_row(const struct page *page, const void *rows, size_t index)
{
	const struct totals_row *row = (const struct totals_row *)rows + index;
	char *text = xstrdup(page_method(page, row->key[1]));
	return (struct text_row){ &row->totals, copy_string(page, row->key[0]), text };
}

static struct text_row origin_row(const struct page *page, const void *rows, size_t index)
{
	const struct totals_row *row = (const struct totals_row *)rows + index;
	return (struct text_row){ &row->totals, NULL, copy_string(page, row->key[0]) };
}

static struct text_row state_row(const struct page *page, const void *rows, size_t index)
{
	const struct totals_row *row = (const struct totals_row *)rows + index;
	return (struct text_row){ &row->totals, NULL, xstrdup(profile_state_name(row->key[0])) };
}

static struct text_row process_row(const struct page *page, const void *rows, size_t index)
{
	const struct totals_row *row = (const struct totals_row *)rows + index;
	const struct profile_process *process = profile_process(page->summary->profile, row->key[0]);
	return (struct text_row){ &row->totals, xasprintf("pid %u", process->pid),
				  process_text(page->summary->profile, process) };
}

static struct text_row thread_row(const struct page *page, const void *rows, size_t index)
{
	const struct totals_row *row = (const struct totals_row *)rows + index;
	const struct summary *summary = page->summary;
	const struct profile_thread *thread = profile_thread(summary->profile, row->key[0]);
	uint64_t samples = row->totals.samples[summary->main_event];
	char *text = summary->time.has_other_phases
			     ? xasprintf("%s (%" PRIu64 " samples)", thread->name, samples)
			     : xasprintf("%s (%" PRIu64 " samples, %" PRIu64 " ns of CPU%s)", thread->name, samples,
					 thread->cpu_ns, summary->time.has_window ? " in the whole profile" : "");
	/* Java's states take the place of the kernel's, since a line has no room for both. */
	_cleanup_free_ char *java_states = text_java_states_of_thread(summary, row);
	_cleanup_free_ char *without_states = text;
	text = xasprintf("%s%s", without_states, java_states);
	for (uint32_t state = 0; state < STATE_COUNT && !java_states[0]; state++) {
		const struct totals *part = totals_table_find(&summary->thread_states, row->key[0], state);
		if (!part)
			continue;
		_cleanup_free_ char *before = text;
		text = xasprintf("%s, %.1f%% %s", before, 100 * totals_share(part, &row->totals, 0),
				 profile_state_name(state));
	}
	return (struct text_row){ &row->totals, xasprintf("tid %u", thread->tid), text };
}

static void print_table(const struct page *page, const char *title, const char *others, const struct totals_table *rows,
			struct text_row (*row)(const struct page *, const void *, size_t))
{
	text_table_print_totals(page, (struct text_table){ title, others, .row = row, .remainder = "<no line>" }, rows);
}

static void print_tables(const struct page *page, const struct analysis *analysis)
{
	const struct summary *summary = page->summary;
	struct text_table regions = { "Hottest Regions", "warm regions",          analysis->region_count,
				      region_row,        analysis->regions.items, "" };
	text_table_print(page, &regions, &summary->total);
	print_table(page, "Hottest Methods (after inlining)", "warm methods", &summary->methods, method_row);
	text_method_totals_print(page);
	text_line_totals_print(page);
	print_table(page, "Distribution by Source", "sources", &summary->origins, origin_row);
	if (summary->profile->processes.count > 1 && !summary->profile->has_containers)
		print_table(page, "Processes", "processes", &summary->processes, process_row);
	if (summary->states.rows.count > 0)
		print_table(page, "Thread States", "states", &summary->states, state_row);
	print_table(page, "Threads", "threads", &summary->threads, thread_row);
}

/* In a trial of many programs, or of many phases, the first question is which of them is hot. */
static void print_overview(const struct page *page)
{
	text_phases_print(page);
	text_containers_print(page);
	if (page->summary->containers.rows.count > 0)
		print_table(page, "Processes", "processes", &page->summary->processes, process_row);
}

void text_report_print(const struct analysis *analysis, FILE *out)
{
	const struct summary *summary = analysis->summary;
	struct source_files *files = summary->view->with_source ? analysis->source_files : NULL;
	struct page page = { out, summary, files, analysis, summary->names };
	print_header(&page);
	text_counters_print(&page);
	unsigned sections = summary->view->sections;
	bool has_samples = analysis->regions.count > 0;
	if (sections & SECTION_TABLES)
		print_overview(&page);
	if (has_samples && sections & SECTION_TABLES)
		text_java_states_print(&page);
	if (has_samples && sections & SECTION_REGIONS)
		print_listed_regions(&page, analysis);
	if (has_samples && sections & SECTION_TABLES)
		print_tables(&page, analysis);
	if (sections & SECTION_TABLES)
		text_allocations_print(&page);
	if (has_samples && sections & SECTION_SOURCE)
		text_source_print(&page);
	if (has_samples && sections & SECTION_LOOPS)
		text_loops_print(&page);
	if (has_samples && sections & SECTION_TREE)
		text_tree_print(&page);
	if (sections & SECTION_PROCESSES)
		text_processes_print(&page);
	vec_foreach(warning, &analysis->warnings)
		page_warning(&page, "%s", warning->message);
	for (char *message; files && (message = source_files_next_warning(files)); free(message))
		page_warning(&page, "%s", message);
}
