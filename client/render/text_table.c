#include "client/render/text_table.h"

#include "common/text.h"

#define MAX_LABEL_WIDTH 40

static void print_row(const struct page *page, const struct totals *totals, size_t label_width, const char *label,
		      const char *text, bool is_heat)
{
	page_counts(page, totals, is_heat);
	if (label_width > 0)
		fprintf(page->out, "   %*s%s", (int)(label_width - MIN(label_width, text_width(label))), "", label);
	fprintf(page->out, "  %s\n", text);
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
	size_t label_width = 0;
	for (size_t i = 0; i < MIN(table->row_count, summary->view->top); i++) {
		const struct text_row *row = vec_add(&shown, table->row(summary, table->rows, i));
		size_t width = row->label ? text_width(row->label) : 0;
		label_width = MAX(label_width, MIN(width, MAX_LABEL_WIDTH));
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
