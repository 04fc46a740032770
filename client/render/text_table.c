#include "client/render/text_table.h"

#include "common/text.h"

#define MAX_LABEL_WIDTH 40

static void print_row(const struct page *page, const struct tally *tally, size_t label_width, const char *label,
		      const char *text, bool is_heat)
{
	page_counts(page, tally, is_heat);
	if (label_width > 0)
		fprintf(page->out, "   %*s%s", (int)(label_width - MIN(label_width, text_width(label))), "", label);
	fprintf(page->out, "  %s\n", text);
}

static struct tally subtract(struct tally from, const struct tally *part)
{
	for (size_t i = 0; i < MAX_EVENTS; i++) {
		from.samples[i] -= part->samples[i];
		from.weight[i] -= part->weight[i];
	}
	return from;
}

void text_table_print(const struct page *page, const struct text_table *table, const struct tally *sum_of_rows)
{
	const struct summary *summary = page->summary;
	_cleanup_vec_ VEC(struct text_row) shown = { 0 };
	struct tally others = *sum_of_rows;
	size_t label_width = 0;
	for (size_t i = 0; i < MIN(table->row_count, summary->view->top); i++) {
		const struct text_row *row = vec_add(&shown, table->row(summary, table->rows, i));
		size_t width = row->label ? text_width(row->label) : 0;
		label_width = MAX(label_width, MIN(width, MAX_LABEL_WIDTH));
		others = subtract(others, row->tally);
	}

	page_heading(page, "%s", table->title);
	vec_foreach(row, &shown) {
		print_row(page, row->tally, label_width, row->label ? row->label : "", row->text, true);
		free(row->label);
		free(row->text);
	}
	if (table->row_count > shown.count) {
		_cleanup_free_ char *text =
			xasprintf("<...other %zu %s...>", table->row_count - shown.count, table->others);
		print_row(page, table->remainder ? &others : NULL, label_width, "", text, false);
	}
	struct tally remainder = subtract(summary->total, sum_of_rows);
	if (table->remainder && tally_compare(&remainder, &(struct tally){ 0 }) != 0)
		print_row(page, &remainder, label_width, "", table->remainder, false);
	page_rule(page);
	if (table->remainder)
		print_row(page, &summary->total, 0, "", "<totals>", false);
	fputc('\n', page->out);
}

void text_table_print_tallies(const struct page *page, struct text_table table, const struct tally_table *tallies)
{
	struct tally sum = { 0 };
	vec_foreach(row, &tallies->rows)
		tally_add(&sum, &row->tally);
	table.rows = tallies->rows.items;
	table.row_count = tallies->rows.count;
	text_table_print(page, &table, &sum);
}
