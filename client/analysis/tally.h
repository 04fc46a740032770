/* Samples and their weights, for each event; and tables of them. */
#pragma once

#include "common/bounds.h"
#include "common/map.h"

struct tally {
	uint64_t samples[MAX_EVENTS], weight[MAX_EVENTS];
	/* Of the main event, for its sampling error. A profile keeps only the sum of each row, so the samples within a
	 * row count as equal. */
	double squared_weights;
};

struct tally_row {
	struct tally tally;
	uint32_t key[3];
};

/* All zeroes is an empty table. */
struct tally_table {
	VEC(struct tally_row) rows;
	struct map index;
};

void tally_add(struct tally *to, const struct tally *from);

/* Orders the hotter first: by the first event, then by the next. */
int tally_compare(const struct tally *a, const struct tally *b);

/* From 0 to 1. */
double tally_share(const struct tally *part, const struct tally *total, size_t event);

/* The tally of a key, added if it is new. It is valid until the next call. */
struct tally *tally_table_at(struct tally_table *table, uint32_t a, uint32_t b, uint32_t c);

/* Puts the hottest first. */
void tally_table_sort(struct tally_table *table);
void tally_table_clear(struct tally_table *table);

/* The tally of a key, or NULL. */
const struct tally *tally_table_find(const struct tally_table *table, uint32_t a, uint32_t b);
