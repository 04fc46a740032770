/* A table of the text report: the hottest rows, a line for the rest, and the totals. */
#pragma once

#include "client/render/text_page.h"

struct text_row {
	const struct tally *tally;
	char *label, *text; /* the table frees both; the label may be NULL */
};

struct text_table {
	const char *title, *others; /* "warm methods" */
	size_t row_count;
	/* Called only for the rows that are shown. */
	struct text_row (*row)(const struct summary *summary, const void *rows, size_t index);
	const void *rows;
	const char *remainder; /* what to call samples that are in no row; NULL if rows overlap, and have no total */
};

void text_table_print(const struct page *page, const struct text_table *table, const struct tally *sum_of_rows);

/* The same for the rows of a tally table. */
void text_table_print_tallies(const struct page *page, struct text_table table, const struct tally_table *tallies);
