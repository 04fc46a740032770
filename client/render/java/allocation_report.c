#include "client/render/java/allocation_report.h"

#include "client/render/text_table.h"

#define BYTES_PER_MB 1e6

static double percent_of(const struct summary *summary, const struct totals *totals)
{
	return 100 * totals_share(totals, &summary->total, summary->main_event);
}

static struct text_row class_row(const struct page *page, const void *rows, size_t index)
{
	const struct totals_row *row = (const struct totals_row *)rows + index;
	const char *name = profile_string(page->summary->profile, row->key[0]);
	const struct totals *slow = totals_table_find(&page->analysis->allocations.slow_paths, row->key[0], 0);
	if (!slow)
		return (struct text_row){ &row->totals, NULL, xstrdup(name) };
	return (struct text_row){ &row->totals, NULL,
				  xasprintf("%s (%.2f%% in the slow path)", name, percent_of(page->summary, slow)) };
}

static void print_classes(const struct page *page, const struct allocations *allocations)
{
	struct text_table table = { "Allocation Time by Class", "classes", .row = class_row,
				    .remainder = "<not in a known allocation>" };
	text_table_print_totals(page, table, &allocations->classes);
	page_paragraph(page, 0,
		       "That covers the inline allocations of hot compiled methods, which hold %.2f%% of the samples, "
		       "and not constructors or the collector's threads. %s",
		       percent_of(page->summary, &allocations->searched),
		       page->summary->profile->has_stacks ? "A slow path may include a collection."
							  : "Record with --stacks to include slow paths.");
	fputc('\n', page->out);
}

static void print_bytes(const struct page *page, double bytes, double rate, bool is_partial, const char *label)
{
	_cleanup_free_ char *amount = xasprintf("%s%.3f", is_partial ? ">=" : "", bytes / BYTES_PER_MB);
	int used = fprintf(page->out, "%14s MB %10.3f MB/s  ", amount, rate / BYTES_PER_MB);
	page_line(page, (size_t)MAX(used, 0), "%s", label);
}

static void print_threads(const struct page *page, const struct allocations *allocations)
{
	const struct summary *summary = page->summary;
	size_t shown = MIN(allocations->threads.count, summary->view->top);
	double bytes = 0, rate = 0;
	bool is_partial = false;
	page_heading(page, "Allocated Bytes by Thread");
	for (size_t i = 0; i < allocations->threads.count; i++) {
		const struct profile_thread *thread = allocations->threads.items[i];
		bytes += (double)thread->allocated_bytes;
		rate += allocations_rate(thread);
		is_partial |= thread->is_allocation_partial;
		if (i >= shown)
			continue;
		_cleanup_free_ char *label = xasprintf("tid %u  %s", thread->tid, thread->name);
		print_bytes(page, (double)thread->allocated_bytes, allocations_rate(thread),
			    thread->is_allocation_partial, label);
	}
	if (allocations->threads.count > shown)
		fprintf(page->out, "%35s<...other %zu threads...>\n", "", allocations->threads.count - shown);
	page_rule(page);
	print_bytes(page, bytes, rate, is_partial, "<totals of the threads that were read>");
	if (is_partial)
		page_paragraph(page, 0,
			       ">= marks a lower bound: the thread ended before the trial did, or its first reading "
			       "came late.");
	if (summary->time.has_window)
		page_paragraph(page, 0, "These bytes are the whole profile's, whatever time the report selects.");
	fputc('\n', page->out);
}

void text_allocations_print(const struct page *page)
{
	const struct allocations *allocations = &page->analysis->allocations;
	if (allocations->classes.rows.count > 0)
		print_classes(page, allocations);
	if (allocations->threads.count > 0)
		print_threads(page, allocations);
}

void json_add_allocations(json_t *report, const struct analysis *analysis)
{
	const struct summary *summary = analysis->summary;
	const struct allocations *allocations = &analysis->allocations;
	json_t *list = json_array();
	vec_foreach(row, &allocations->classes.rows) {
		json_t *object = json_pack("{ss}", "class", profile_string(summary->profile, row->key[0]));
		json_with_totals(summary, object, &row->totals);
		const struct totals *slow = totals_table_find(&allocations->slow_paths, row->key[0], 0);
		if (summary->profile->has_stacks)
			json_object_set_new(object, "slow_path", json_with_totals(summary, json_object(), slow));
		json_array_append_new(list, object);
	}
	json_object_set_new(report, "allocations", list);
	json_object_set_new(report, "searched_for_allocations",
			    json_with_totals(summary, json_object(), &allocations->searched));
}

json_t *json_with_allocated(json_t *object, const struct profile_thread *thread)
{
	if (thread->has_allocated_bytes)
		json_object_set_new(object, "allocated",
				    json_pack("{so so sf sb}", "bytes", json_count(thread->allocated_bytes), "seconds",
					      json_seconds(thread->allocation_ns), "bytes_per_second",
					      allocations_rate(thread), "lower_bound", thread->is_allocation_partial));
	return object;
}
