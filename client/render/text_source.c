/* --show source: the user's hot functions as source text, with the self and total time of each line; then the hottest
 * lines of all, and an account of the time that is in none. */

#include "client/render/sections.h"
#include "client/render/text_fit.h"
#include "common/text.h"

/* --context counts instructions, and a line of source stands for several. */
#define INSTRUCTIONS_PER_LINE 4
#define NUMBER_COLUMNS 7
#define MAX_PLACE_COLUMNS 40

static void print_times(const struct page *page, const struct own_time *time)
{
	page_counts(page, time ? &time->self : NULL, true);
	fputc(' ', page->out);
	page_counts(page, time ? &time->total : NULL, false);
}

static int times_width(const struct page *page)
{
	return 2 * (int)page_counts_width(page) + 1;
}

/* With several events, the numbers are those of the header's columns. */
static void print_column_titles(const struct page *page)
{
	size_t event_count = page->summary->profile->event_count;
	page_style(page, STYLE_DIM);
	for (size_t i = 0; i < 2 * event_count; i++) {
		const char *kind = i < event_count ? "self" : "total";
		_cleanup_free_ char *title =
			event_count > 1 ? xasprintf("%s %zu", kind, i % event_count + 1) : xstrdup(kind);
		fprintf(page->out, "%*s", (int)page_count_width(page) + (i > 0), title);
	}
	page_style(page, NULL);
}

static char *text_of(const struct page *page, const struct source_place *place, uint32_t line)
{
	return source_text_line(source_files_text(page->analysis->source_files, place), line);
}

/* `time` is NULL for a line without samples. */
static void print_line(const struct page *page, const struct source_place *place, uint32_t number,
		       const struct own_time *time)
{
	_cleanup_free_ char *text = text_of(page, place, number);
	_cleanup_free_ char *label = xasprintf("%s%u", time && time->is_approximate ? "~" : "", number);
	print_times(page, time);
	page_line(page, (size_t)times_width(page), " %*s%s%s", NUMBER_COLUMNS, label, text && text[0] ? "  " : "",
		  text ? text : "");
}

/* Prints the lines from `first` to `last` that the file has. */
static void print_context(const struct page *page, const struct source_place *place, uint64_t first, uint64_t last)
{
	size_t count = source_files_text(page->analysis->source_files, place)->lines.count;
	for (uint64_t number = first; number <= MIN(last, count); number++)
		print_line(page, place, (uint32_t)number, NULL);
}

/* Prints what lies between two sampled lines: all of it, or its ends. */
static void print_gap(const struct page *page, const struct text_line *before, const struct text_line *after,
		      uint64_t context, bool is_whole)
{
	uint64_t first = (uint64_t)before->line + 1, last = after->line - 1;
	if (is_whole || last + 1 - first <= 2 * context + 1) {
		print_context(page, before->place, first, last);
		return;
	}
	print_context(page, before->place, first, before->line + context);
	fprintf(page->out, "%*s\n", times_width(page) + 1 + NUMBER_COLUMNS, "...");
	print_context(page, before->place, after->line - context, last);
}

/* Context stops short of the sampled lines of other functions, which would look as if they had no samples. */
static void print_text(const struct page *page, const struct own_function *function)
{
	const struct view *view = page->summary->view;
	const struct own_functions *all = &page->analysis->own_functions;
	const struct text_line *first = all->lines.items + function->first_line,
			       *last = first + function->line_count - 1;
	uint64_t context = (MIN(view->context_lines, UINT32_MAX) + INSTRUCTIONS_PER_LINE - 1) / INSTRUCTIONS_PER_LINE;
	uint64_t start = first->line > context ? first->line - context : 1, end = last->line + context;
	if (first > all->lines.items && streq(first[-1].place->path, first->place->path))
		start = MAX(start, (uint64_t)first[-1].line + 1);
	if (last + 1 < all->lines.items + all->lines.count && streq(last[1].place->path, last->place->path))
		end = MIN(end, last[1].line - 1);
	bool is_whole = function->is_asked_for && last->line - first->line < view->too_big_lines;

	print_context(page, first->place, start, first->line - 1);
	for (const struct text_line *line = first; line <= last; line++) {
		print_line(page, line->place, line->line, &line->time);
		if (line < last)
			print_gap(page, line, line + 1, context, is_whole);
	}
	print_context(page, last->place, (uint64_t)last->line + 1, end);
}

static void print_function(const struct page *page, const struct own_function *function, size_t number)
{
	const struct source_place *place = page->analysis->own_functions.lines.items[function->first_line].place;
	_cleanup_free_ char *path = text_sanitize(place->path);
	page_heading(page, "Own Function %zu", number);
	if (function->method_count > 1)
		page_line(page, 0, "%s, and %zu more on the same lines", page_method(page, function->method),
			  function->method_count - 1);
	else
		page_line(page, 0, "%s", page_method(page, function->method));
	page_line(page, 0, "%s", path);
	fputc('\n', page->out);
	print_column_titles(page);
	fputc('\n', page->out);
	print_text(page, function);
	page_rule(page);
	print_times(page, &function->time);
	fprintf(page->out, "  <total for function %zu>\n\n", number);
}

static void print_functions(const struct page *page)
{
	const struct summary *summary = page->summary;
	const struct own_functions *all = &page->analysis->own_functions;
	if (summary->view->method_pattern)
		page_paragraph(page, 0, "Own functions that match --method:");
	else
		page_paragraph(page, 0, "Hottest own functions (>%.2f%% \"%s\" events in total):",
			       100 * summary->view->hot_threshold,
			       summary->profile->trial->events[summary->main_event]);
	page_paragraph(page, 0, "Self includes the library code inlined into a line. %s",
		       summary->profile->has_stacks
			       ? "Total adds what the line calls."
			       : "Total adds only your own inlined functions: record with --stacks to add calls.");
	bool has_approximate = false;
	vec_foreach(line, &all->lines)
		has_approximate |= line->time.is_approximate;
	if (has_approximate)
		page_paragraph(page, 0,
			       "A line marked ~ is approximate: its samples may belong to another line nearby.");
	fputc('\n', page->out);

	size_t number = 0;
	vec_foreach(function, &all->functions)
		if (function->is_listed)
			print_function(page, function, ++number);
	if (number == 0)
		page_paragraph(
			page, 0,
			"No sampled function of your own matches --method. Leave it out to see those there are.");
	if (all->past_top > 0)
		page_paragraph(page, 0, "<...other %zu functions; raise --top to see them...>", all->past_top);
	if (number == 0 || all->past_top > 0)
		fputc('\n', page->out);
}

static char *place_of(const struct text_line *line)
{
	_cleanup_free_ char *place =
		xasprintf("%s:%s%u", base_name(line->place->name), line->time.is_approximate ? "~" : "", line->line);
	return text_fit(place, MAX_PLACE_COLUMNS);
}

static void print_hottest_lines(const struct page *page)
{
	const struct own_functions *all = &page->analysis->own_functions;
	size_t shown = MIN(all->hottest.count, page->summary->view->top), width = 0;
	for (size_t i = 0; i < shown; i++) {
		_cleanup_free_ char *place = place_of(all->hottest.items[i]);
		width = MAX(width, text_width(place));
	}
	page_heading(page, "Hottest Own Lines%s",
		     page->summary->profile->has_stacks ? " (self plus the other code that they call)" : "");
	for (size_t i = 0; i < shown; i++) {
		const struct text_line *line = all->hottest.items[i];
		_cleanup_free_ char *place = place_of(line), *text = text_of(page, line->place, line->line);
		page_counts(page, &line->time.nearest, false);
		fprintf(page->out, "  %*s%s", (int)(width - text_width(place)), "", place);
		page_line(page, page_counts_width(page) + 2 + width, "%s%s", text ? "  " : "",
			  text ? text + strspn(text, " ") : "");
	}
	if (shown < all->hottest.count) {
		struct totals rest = { 0 };
		for (size_t i = shown; i < all->hottest.count; i++)
			totals_add(&rest, &all->hottest.items[i]->time.nearest);
		page_counts(page, &rest, false);
		fprintf(page->out, "  <...other %zu own lines...>\n", all->hottest.count - shown);
	}
	fputc('\n', page->out);
}

static void print_share(const struct page *page, const struct totals *totals, const char *text, const char *name)
{
	if (totals_compare(totals, &(struct totals){ 0 }) == 0)
		return;
	page_counts(page, totals, false);
	page_line(page, page_counts_width(page), "  %s%s", text, name);
}

static void print_account(const struct page *page)
{
	const struct own_lines *lines = &page->analysis->own_lines;
	const struct profile *profile = page->summary->profile;
	struct totals rest = { 0 };
	page_heading(page, "Own Code and Other Code");
	print_share(page, &lines->self, "in own lines, with the library code inlined into them", "");
	print_share(page, &lines->called, "in other code that own lines called", "");
	for (size_t i = 0; i < lines->strays.rows.count; i++) {
		const struct totals_row *row = &lines->strays.rows.items[i];
		if (i < page->summary->view->top)
			print_share(page, &row->totals, "with no own line, in ", profile_string(profile, row->key[0]));
		else
			totals_add(&rest, &row->totals);
	}
	print_share(page, &rest, "with no own line, elsewhere", "");
	page_rule(page);
	print_share(page, &page->summary->total, "<totals>", "");
	fputc('\n', page->out);
}

void text_source_print(const struct page *page)
{
	if (page->analysis->own_lines.lines.count > 0) {
		print_functions(page);
		print_hottest_lines(page);
	} else {
		page_paragraph(page, 0, "No sample is in a line of your own code. The warnings below say why.");
		fputc('\n', page->out);
	}
	print_account(page);
}
