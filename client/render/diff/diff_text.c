/* A diff as text: the verdict, the totals that it rests on, what accounts for it, and one method's instructions. */

#include "client/render/diff/diff_formats.h"
#include "client/render/diff/diff_tables.h"
#include "client/render/diff/verdict.h"
#include "client/render/text_fit.h"
#include "common/text.h"

/* Of the names of totals, which stand before their figures. An event in perf's raw spelling can be longer. */
#define MAX_TOTAL_NAME_WIDTH 30

static const char *const tone_styles[] = {
	[VERDICT_UNKNOWN] = NULL,
	[VERDICT_SAME] = STYLE_DIM,
	[VERDICT_FASTER] = "32",
	[VERDICT_SLOWER] = "31",
};

static void print_verdict(const struct page *page, const struct diff *diff)
{
	_cleanup_(verdict_text_clear) struct verdict_text verdict = verdict_text_make(diff);
	page_style(page, STYLE_BOLD);
	if (verdict.tone == VERDICT_FASTER || verdict.tone == VERDICT_SLOWER)
		page_style(page, tone_styles[verdict.tone]);
	page_paragraph(page, 0, "%s: %s", verdict.headline, verdict.finding);
	page_style(page, NULL);
	const char *advice = diff->cost.why_unknown ?: verdict.advice;
	if (advice)
		page_paragraph(page, 0, "%s", advice);
	if (verdict.gate)
		page_paragraph(page, 0, "%s", verdict.gate);
	fputc('\n', page->out);
}

static void print_sides(const struct page *page, const struct diff *diff)
{
	for (int side = 0; side < 2; side++) {
		_cleanup_free_ char *size = diff_side_size(diff, side);
		size_t used = (size_t)fprintf(page->out, "%-6s  ", diff_side_names[side]);
		if (!diff->labels[side]) {
			page_line(page, used, "%s", size);
			continue;
		}
		_cleanup_free_ char *label = text_sanitize(diff->labels[side]);
		_cleanup_free_ char *fitted = text_fit(label, page_room(page, used + strlen(size) + strlen("  ()")));
		fprintf(page->out, "%s  (%s)\n", fitted, size);
	}
	fputc('\n', page->out);
}

struct widths {
	size_t figures[MAX_FIGURES], name, word;
};

static struct widths measure(const struct diff_table *table)
{
	struct widths widths = { .name = strlen(table->title) };
	for (size_t i = 0; i < MAX_FIGURES && table->headers[i]; i++) {
		widths.figures[i] = strlen(table->headers[i]);
		vec_foreach(row, &table->rows)
			widths.figures[i] = MAX(widths.figures[i], text_width(row->figures[i] ?: ""));
	}
	vec_foreach(row, &table->rows) {
		widths.name = MAX(widths.name, text_width(row->name));
		widths.word = MAX(widths.word, strlen(row->word));
	}
	return widths;
}

/* Returns the columns taken, of which the blanks at the end are still owed: *ret_blanks. */
static size_t print_figures(const struct page *page, const char *const *figures, const struct widths *widths,
			    int *ret_blanks)
{
	size_t used = 0, blanks = 0;
	for (size_t i = 0; i < MAX_FIGURES; i++) {
		if (widths->figures[i] == 0)
			continue;
		used += 2 + widths->figures[i];
		blanks += 2 + widths->figures[i];
		if (!figures[i] || !figures[i][0])
			continue;
		fprintf(page->out, "%*s%s", (int)(blanks - text_width(figures[i])), "", figures[i]);
		blanks = 0;
	}
	*ret_blanks = (int)blanks;
	return used;
}

static void print_totals(const struct page *page, const struct diff_table *table)
{
	if (table->rows.count == 0)
		return;
	struct widths widths = measure(table);
	widths.name = MIN(widths.name, MAX_TOTAL_NAME_WIDTH);
	int blanks;
	fprintf(page->out, "%-*s", (int)widths.name, table->title);
	print_figures(page, table->headers, &widths, &blanks);
	fputc('\n', page->out);
	vec_foreach(row, &table->rows) {
		_cleanup_free_ char *name = text_fit(row->name, widths.name);
		fprintf(page->out, "%s%*s", name, (int)(widths.name - text_width(name)), "");
		print_figures(page, (const char *const *)row->figures, &widths, &blanks);
		if (row->word[0])
			fprintf(page->out, "%*s  %s", blanks, "", row->word);
		fputc('\n', page->out);
	}
	fputc('\n', page->out);
}

static void print_change(const struct page *page, const struct diff_row *row, const struct widths *widths)
{
	int blanks;
	page_style(page, tone_styles[row->tone]);
	size_t used = print_figures(page, (const char *const *)row->figures, widths, &blanks) + widths->word + 4;
	_cleanup_free_ char *name = text_fit(row->name, page_room(page, used));
	fprintf(page->out, "%*s  %-*s  %s", blanks, "", (int)widths->word, row->word, name);
	page_style(page, NULL);
	fputc('\n', page->out);
	if (!row->note)
		return;
	fprintf(page->out, "%*s", (int)used + 2, "");
	page_paragraph(page, used + 2, "%s %s%s", row->note, row->note_method, row->note_end);
}

static void print_changes(const struct page *page, const struct cost *cost, const struct diff_table *table)
{
	if (table->rows.count == 0)
		return;
	if (cost->basis == COST_UNKNOWN)
		page_heading(page, "%s", table->title);
	else
		page_heading(page, "%s, %s", table->title, verdict_basis(cost));
	struct widths widths = measure(table);
	int blanks;
	print_figures(page, table->headers, &widths, &blanks);
	fputc('\n', page->out);
	vec_foreach(row, &table->rows)
		print_change(page, row, &widths);
	fputc('\n', page->out);
}

static void print_side_warnings(const struct page *page, const struct diff *diff)
{
	for (int side = 0; side < 2; side++) {
		vec_foreach(warning, &diff->side_warnings[side]) {
			const char *whose = diff_warning_side(diff, side, warning);
			if (whose)
				page_warning(page, "(%s) %s", whose, warning->message);
		}
	}
}

void diff_text_print(const struct page *page, const struct diff *diff)
{
	struct diff_table tables[TABLE_COUNT];
	diff_tables_make(diff, page->names, page->summary->view->top, tables);
	print_verdict(page, diff);
	print_sides(page, diff);
	print_totals(page, &tables[TABLE_TOTALS]);

	/* These qualify the verdict, so they stand near it. */
	vec_foreach(warning, &diff->warnings)
		page_warning(page, "%s", warning->message);
	if (diff->warnings.count > 0)
		fputc('\n', page->out);

	for (size_t kind = TABLE_METHODS; kind < TABLE_COUNT; kind++)
		print_changes(page, &diff->cost, &tables[kind]);
	diff_tables_clear(tables);
	if (diff->alignment) {
		page_heading(page, "Instructions of %s", short_names_get(page->names, diff->shown_name));
		aligned_listing_print(page, diff->alignment, diff_cost_writer(diff));
	}
	print_side_warnings(page, diff);
}
