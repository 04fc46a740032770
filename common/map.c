#include "common/map.h"

#include <sys/auxv.h>

static uint64_t seeds[2];
static size_t largest_capacity;

__attribute__((constructor)) static void choose_seeds(void)
{
	memcpy(seeds, (const void *)getauxval(AT_RANDOM), sizeof(seeds));
}

static uint64_t fold(uint64_t a, uint64_t b)
{
	unsigned __int128 product = (unsigned __int128)a * b;
	return (uint64_t)product ^ (uint64_t)(product >> 64);
}

uint64_t hash_pair(uint64_t a, uint64_t b)
{
	return fold(fold(a ^ seeds[0], b ^ seeds[1]), 0x9e3779b97f4a7c15);
}

uint64_t hash_bytes(const void *data, size_t size)
{
	uint64_t hash = size;
	const uint8_t *bytes = data;
	for (uint64_t word; size >= sizeof(word); bytes += sizeof(word), size -= sizeof(word)) {
		memcpy(&word, bytes, sizeof(word));
		hash = hash_pair(hash, word);
	}
	uint64_t rest = 0;
	while (size > 0)
		rest = rest << 8 | bytes[--size];
	return hash_pair(hash, rest);
}

/* The slot that holds a key, or the free one where it belongs. */
static struct map_slot *find_slot(const struct map *map, uint64_t a, uint64_t b)
{
	size_t mask = map->capacity - 1;
	for (size_t i = hash_pair(a, b) & mask;; i = (i + 1) & mask) {
		struct map_slot *slot = &map->slots[i];
		if (slot->value == 0 || (slot->a == a && slot->b == b))
			return slot;
	}
}

static void grow(struct map *map)
{
	struct map old = *map;
	map->capacity = old.capacity ? 2 * old.capacity : 16;
	largest_capacity = MAX(largest_capacity, map->capacity);
	map->slots = xcalloc(map->capacity, sizeof(*map->slots));
	for (size_t i = 0; i < old.capacity; i++)
		if (old.slots[i].value)
			*find_slot(map, old.slots[i].a, old.slots[i].b) = old.slots[i];
	free(old.slots);
}

/* Frees a slot. With linear probing, a lookup stops at a free slot, so the keys that follow it are inserted again. */
static void remove_slot(struct map *map, struct map_slot *slot)
{
	size_t mask = map->capacity - 1;
	slot->value = 0;
	map->count--;
	for (size_t i = ((size_t)(slot - map->slots) + 1) & mask; map->slots[i].value; i = (i + 1) & mask) {
		struct map_slot moved = map->slots[i];
		map->slots[i].value = 0;
		*find_slot(map, moved.a, moved.b) = moved;
	}
}

uint64_t map_get(const struct map *map, uint64_t a, uint64_t b)
{
	return map->count ? find_slot(map, a, b)->value : 0;
}

void map_put(struct map *map, uint64_t a, uint64_t b, uint64_t value)
{
	if (4 * map->count >= 3 * map->capacity)
		grow(map);
	struct map_slot *slot = find_slot(map, a, b);
	if (value) {
		map->count += slot->value == 0;
		*slot = (struct map_slot){ a, b, value };
	} else if (slot->value) {
		remove_slot(map, slot);
	}
}

const struct map_slot *map_next(const struct map *map, size_t index)
{
	while (index < map->capacity && map->slots[index].value == 0)
		index++;
	return index < map->capacity ? &map->slots[index] : NULL;
}

size_t map_largest_bytes(void)
{
	return largest_capacity * sizeof(struct map_slot);
}

void map_clear(struct map *map)
{
	free(map->slots);
	*map = (struct map){ 0 };
}
