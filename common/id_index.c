#include "common/id_index.h"

#define MIN_CAPACITY 16

static void place(struct id_index *index, struct id_slot entry)
{
	uint32_t slot = id_index_home(index, entry.hash);
	while (index->slots[slot].number != 0)
		slot = id_index_next(index, slot);
	index->slots[slot] = entry;
	index->count++;
}

/* Moves the ids to a table that they fill by half. `is_kept` may be NULL, for all of them. */
static void rebuild(struct id_index *index, size_t count, const bool *is_kept)
{
	struct id_index old = *index;
	*index = (struct id_index){ .capacity = (uint32_t)MIN(2 * count + MIN_CAPACITY, UINT32_MAX) };
	index->slots = xcalloc(index->capacity, sizeof(*index->slots));
	for (size_t i = 0; i < old.capacity; i++)
		if (old.slots[i].number != 0 && (!is_kept || is_kept[old.slots[i].number - 1]))
			place(index, old.slots[i]);
	free(old.slots);
}

void id_index_add(struct id_index *index, uint64_t hash, uint32_t id)
{
	if (5 * (size_t)index->count >= 4 * (size_t)index->capacity)
		rebuild(index, index->count, NULL);
	place(index, (struct id_slot){ (uint32_t)hash, id + 1 });
}

void id_index_retain(struct id_index *index, const bool *is_kept)
{
	size_t count = 0;
	for (size_t i = 0; i < index->capacity; i++)
		count += index->slots[i].number != 0 && is_kept[index->slots[i].number - 1];
	if (count < index->count)
		rebuild(index, count, is_kept);
}

void id_index_clear(struct id_index *index)
{
	free(index->slots);
	*index = (struct id_index){ 0 };
}
