#include "client/analysis/totals_array.h"

struct ranking {
	const struct totals_array *array;
	const struct totals_key *keys;
};

static size_t row_bytes(size_t event_count)
{
	return (1 + 2 * event_count) * sizeof(union totals_cell);
}

struct totals_array totals_array_make(size_t event_count, size_t count)
{
	return (struct totals_array){ event_count, count, count, xcalloc(count, row_bytes(event_count)) };
}

void totals_array_clear(struct totals_array *array)
{
	free(take_ptr(array->cells));
}

void totals_array_reserve(struct totals_array *array, size_t extra)
{
	array->cells = vec_grow(array->cells, &array->capacity, array->count + extra, row_bytes(array->event_count));
}

uint32_t totals_array_append(struct totals_array *array)
{
	totals_array_reserve(array, 1);
	memset(totals_array_row(array, array->count), 0, row_bytes(array->event_count));
	return (uint32_t)array->count++;
}

int totals_array_compare(const struct totals_array *array, size_t a, size_t b)
{
	int order = 0;
	for (size_t event = 0; event < array->event_count && order == 0; event++)
		order = COMPARE(totals_array_weight(array, b, event), totals_array_weight(array, a, event));
	return order;
}

static int compare_ids(const void *a, const void *b, void *context)
{
	const struct ranking *ranking = context;
	uint32_t x = *(const uint32_t *)a, y = *(const uint32_t *)b;
	int order = totals_array_compare(ranking->array, x, y);
	for (size_t i = 0; ranking->keys && i < ARRAY_SIZE(ranking->keys->ids) && order == 0; i++)
		order = COMPARE(ranking->keys[x].ids[i], ranking->keys[y].ids[i]);
	return order ? order : COMPARE(x, y);
}

static void keep_hottest(struct ranking *ranking, size_t wanted, u32_vec *ids)
{
	if (ids->count > 1)
		qsort_r(ids->items, ids->count, sizeof(*ids->items), compare_ids, ranking);
	ids->count = MIN(ids->count, wanted);
}

void totals_array_find_hottest(const struct totals_array *array, const struct totals_key *keys, size_t wanted,
			       u32_vec *ret)
{
	struct ranking ranking = { array, keys };
	/* Whenever there are twice as many candidates as are wanted, the colder half goes. From then on only a row that
	 * beats the coldest of the other half is a candidate. */
	const uint32_t *coldest = NULL;
	for (uint32_t id = 0; id < array->count && wanted > 0; id++) {
		if (coldest && compare_ids(&id, coldest, &ranking) > 0)
			continue;
		vec_add(ret, id);
		if (ret->count / 2 < wanted)
			continue;
		keep_hottest(&ranking, wanted, ret);
		coldest = &ret->items[wanted - 1];
	}
	keep_hottest(&ranking, wanted, ret);
}
