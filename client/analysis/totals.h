/* Totals of samples, and hash tables of totals by a key of up to three ids. A sample's weight is the number of
 * events, or nanoseconds, that it stands for. Shares are computed from weights, not from numbers of samples. */
#pragma once

#include "common/bounds.h"
#include "common/map.h"

struct totals {
	uint64_t samples[MAX_EVENTS], weight[MAX_EVENTS];
	/* The sum of the squares of the main event's sample weights, from which the sampling error is estimated. A
	 * profile keeps only the summed weight of each count, so the samples of one count are taken as equal. */
	double squared_weights;
};

struct totals_row {
	struct totals totals;
	uint32_t key[3];
};

/* All zeroes is an empty table. */
struct totals_table {
	VEC(struct totals_row) rows;
	struct map index;
};

void totals_add(struct totals *to, const struct totals *from);

bool totals_are_empty(const struct totals *totals);

/* Orders the hotter first: by the first event, then by the next. */
int totals_compare(const struct totals *a, const struct totals *b);

/* The part's share of the total weight of an event, from 0 to 1. */
double totals_share(const struct totals *part, const struct totals *total, size_t event);

/* The totals of a key, which is added if it is new. The pointer is valid until the table next grows or is sorted. */
struct totals *totals_table_at(struct totals_table *table, uint32_t a, uint32_t b, uint32_t c);

/* Sorts the rows, hottest first and then by key. */
void totals_table_sort(struct totals_table *table);
void totals_table_clear(struct totals_table *table);

/* The totals of a key, or NULL. */
const struct totals *totals_table_find(const struct totals_table *table, uint32_t a, uint32_t b);
