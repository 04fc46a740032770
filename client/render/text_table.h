/* A table of the text report: the hottest rows, a line for the rest, and the totals. */
#pragma once

#include "client/render/text_page.h"

struct text_row {
	const struct totals *totals;
	char *label, *text; /* the table frees both; the label may be NULL */
};

struct text_table {
	const char *title;
	const char *others; /* what to call the rows past --top, such as "warm methods" */
	size_t row_count;
	/* Formats one of `rows`. It is called only for those that are shown. */
	struct text_row (*row)(const struct page *page, const void *rows, size_t index);
	const void *rows;
	const char *remainder; /* what to call samples that are in no row; NULL if rows overlap, and have no total */
};

void text_table_print(const struct page *page, const struct text_table *table, const struct totals *sum_of_rows);

/* Prints a table whose rows are those of a totals_table. It sets table.rows and table.row_count itself. */
void text_table_print_totals(const struct page *page, struct text_table table, const struct totals_table *totals);
