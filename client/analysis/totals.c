#include "client/analysis/totals.h"

void totals_add(struct totals *to, const struct totals *from)
{
	for (size_t i = 0; i < MAX_EVENTS; i++) {
		to->samples[i] += from->samples[i];
		to->weight[i] += from->weight[i];
	}
	to->squared_weights += from->squared_weights;
}

bool totals_are_empty(const struct totals *totals)
{
	for (size_t i = 0; i < MAX_EVENTS; i++)
		if (totals->samples[i] > 0 || totals->weight[i] > 0)
			return false;
	return true;
}

int totals_compare(const struct totals *a, const struct totals *b)
{
	for (size_t i = 0; i < MAX_EVENTS; i++)
		if (a->weight[i] != b->weight[i])
			return COMPARE(b->weight[i], a->weight[i]);
	return 0;
}

double totals_share(const struct totals *part, const struct totals *total, size_t event)
{
	return total->weight[event] ? (double)part->weight[event] / (double)total->weight[event] : 0;
}

struct totals *totals_table_at(struct totals_table *table, uint32_t a, uint32_t b, uint32_t c)
{
	uint64_t found = map_get(&table->index, (uint64_t)a << 32 | b, c);
	if (found)
		return &table->rows.items[found - 1].totals;
	map_put(&table->index, (uint64_t)a << 32 | b, c, table->rows.count + 1);
	return &vec_add(&table->rows, { .key = { a, b, c } })->totals;
}

static int compare_rows(const void *a, const void *b)
{
	const struct totals_row *x = a, *y = b;
	int order = totals_compare(&x->totals, &y->totals);
	for (size_t i = 0; i < ARRAY_SIZE(x->key) && order == 0; i++)
		order = COMPARE(x->key[i], y->key[i]);
	return order;
}

void totals_table_sort(struct totals_table *table)
{
	vec_sort(&table->rows, compare_rows);
	for (size_t i = 0; i < table->rows.count; i++) {
		const uint32_t *key = table->rows.items[i].key;
		map_put(&table->index, (uint64_t)key[0] << 32 | key[1], key[2], i + 1);
	}
}

void totals_table_clear(struct totals_table *table)
{
	vec_free(&table->rows);
	map_clear(&table->index);
}

const struct totals *totals_table_find(const struct totals_table *table, uint32_t a, uint32_t b)
{
	uint64_t found = map_get(&table->index, (uint64_t)a << 32 | b, 0);
	return found ? &table->rows.items[found - 1].totals : NULL;
}
