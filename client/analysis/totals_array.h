/* Totals for each of very many ids, such as all the stacks of a profile. A `struct totals` has room for every event
 * that a trial can have, and a row here only for those that this one has: 24 bytes in place of 136. */
#pragma once

#include "client/analysis/totals.h"

struct totals_array {
	size_t event_count, count, capacity;
	/* A row is the squared weights, and then the samples and the weight of each event. */
	union totals_cell {
		double squared_weights;
		uint64_t amount;
	} * cells;
};

/* An array of `count` rows of zeroes. */
struct totals_array totals_array_make(size_t event_count, size_t count);
void totals_array_clear(struct totals_array *array);

/* Makes room for `extra` more rows. */
void totals_array_reserve(struct totals_array *array, size_t extra);

/* Appends a row of zeroes, and returns its id. */
uint32_t totals_array_append(struct totals_array *array);

static inline union totals_cell *totals_array_row(const struct totals_array *array, size_t id)
{
	return array->cells + id * (1 + 2 * array->event_count);
}

static inline void totals_array_add_samples(struct totals_array *array, size_t id, size_t event, uint64_t samples,
					    uint64_t weight, double squared_weights)
{
	union totals_cell *row = totals_array_row(array, id);
	row[0].squared_weights += squared_weights;
	row[1 + 2 * event].amount += samples;
	row[2 + 2 * event].amount += weight;
}

/* Adds a row of one array to a row of another, or of the same. */
static inline void totals_array_add_row(struct totals_array *to, size_t to_id, const struct totals_array *from,
					size_t id)
{
	union totals_cell *sum = totals_array_row(to, to_id), *row = totals_array_row(from, id);
	sum[0].squared_weights += row[0].squared_weights;
	for (size_t i = 1; i <= 2 * from->event_count; i++)
		sum[i].amount += row[i].amount;
}

static inline uint64_t totals_array_samples(const struct totals_array *array, size_t id, size_t event)
{
	return totals_array_row(array, id)[1 + 2 * event].amount;
}

static inline uint64_t totals_array_weight(const struct totals_array *array, size_t id, size_t event)
{
	return totals_array_row(array, id)[2 + 2 * event].amount;
}

/* Like totals_add(), from a row of an array. */
static inline void totals_add_row(struct totals *to, const struct totals_array *from, size_t id)
{
	to->squared_weights += totals_array_row(from, id)->squared_weights;
	for (size_t event = 0; event < from->event_count; event++) {
		to->samples[event] += totals_array_samples(from, id, event);
		to->weight[event] += totals_array_weight(from, id, event);
	}
}

/* Like totals_compare(), for two rows. */
int totals_array_compare(const struct totals_array *array, size_t a, size_t b);

/* Fills an empty *ret with the ids of the `wanted` hottest rows, hottest first, without sorting the others. Rows that
 * are equally hot go by their keys, of which `keys` has one for each row; or by their ids, if it is NULL. */
struct totals_key {
	uint32_t ids[3];
};
void totals_array_find_hottest(const struct totals_array *array, const struct totals_key *keys, size_t wanted,
			       u32_vec *ret);
