#include "client/render/text_table.h"

#include "client/render/text_fit.h"
#include "common/text.h"

#define MAX_LABEL_WIDTH 40

static void print_row(const struct page *page, const struct totals *totals, size_t label_width, const char *label,
		      const char *text, bool is_heat)
{
	page_counts(page, totals, is_heat);
	size_t used = page_counts_width(page);
	if (label_width > 0) {
		_cleanup_free_ char *fitted = text_fit(label, page_room(page, used) / 2);
		size_t width = text_width(fitted), padding = strlen("   ") + label_width - MIN(label_width, width);
		fprintf(page->out, "%*s%s", (int)padding, "", fitted);
		used += padding + width;
	}
	fputs("  ", page->out);
	page_line(page, used + strlen("  "), "%s", text);
}

static struct totals subtract(struct totals from, const struct totals *part)
{
	for (size_t i = 0; i < MAX_EVENTS; i++) {
		from.samples[i] -= part->samples[i];
		from.weight[i] -= part->weight[i];
	}
	return from;
}

void text_table_print(const struct page *page, const struct text_table *table, const struct totals *sum_of_rows)
{
	const struct summary *summary = page->summary;
	_cleanup_vec_ VEC(struct text_row) shown = { 0 };
	struct totals others = *sum_of_rows;
	size_t label_width = 0, max_label_width = MIN(MAX_LABEL_WIDTH, summary->view->width / 3);
	for (size_t i = 0; i < MIN(table->row_count, summary->view->top); i++) {
		const struct text_row *row = vec_add(&shown, table->row(page, table->rows, i));
		size_t width = row->label ? text_width(row->label) : 0;
		label_width = MAX(label_width, MIN(width, max_label_width));
		others = subtract(others, row->totals);
	}

	page_heading(page, "%s", table->title);
	vec_foreach(row, &shown) {
		print_row(page, row->totals, label_width, row->label ? row->label : "", row->text, true);
		free(row->label);
		free(row->text);
	}
	if (table->row_count > shown.count) {
		_cleanup_free_ char *text =
			xasprintf("<...other %zu %s...>", table->row_count - shown.count, table->others);
		print_row(page, table->remainder ? &others : NULL, label_width, "", text, false);
	}
	struct totals remainder = subtract(summary->total, sum_of_rows);
	if (table->remainder && totals_compare(&remainder, &(struct totals){ 0 }) != 0)
		print_row(page, &remainder, label_width, "", table->remainder, false);
	page_rule(page);
	if (table->remainder)
		print_row(page, &summary->total, 0, "", "<totals>", false);
	fputc('\n', page->out);
}

void text_table_print_totals(const struct page *page, struct text_table table, const struct totals_table *totals)
{
	struct totals sum = { 0 };
	vec_foreach(row, &totals->rows)
		totals_add(&sum, &row->totals);
	table.rows = totals->rows.items;
	table.row_count = totals->rows.count;
	text_table_print(page, &table, &sum);
}
