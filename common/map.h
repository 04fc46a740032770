/* A hash table from a pair of numbers to a number or a pointer. All zeroes is an empty table. */
#pragma once

#include "common/base.h"

struct map_slot {
	uint64_t a, b;
	uint64_t value; /* 0 in a free slot */
};

struct map {
	struct map_slot *slots;
	size_t count, capacity;
};

/* These hash functions get a random seed in each process, so that a target cannot choose names or addresses that
 * collide. */
uint64_t hash_pair(uint64_t a, uint64_t b);
uint64_t hash_bytes(const void *data, size_t size);

/* The value of a key, or 0. */
uint64_t map_get(const struct map *map, uint64_t a, uint64_t b);

/* Sets the value of a key. A value of 0 removes the key. */
void map_put(struct map *map, uint64_t a, uint64_t b, uint64_t value);

static inline void *map_get_pointer(const struct map *map, uint64_t a, uint64_t b)
{
	return (void *)(uintptr_t)map_get(map, a, b);
}

static inline void map_put_pointer(struct map *map, uint64_t a, uint64_t b, const void *value)
{
	map_put(map, a, b, (uintptr_t)value);
}

/* Goes through the slots that hold a key, in no order. The table must not change meanwhile. */
#define map_foreach(slot, map) \
	for (const struct map_slot *slot = map_next(map, 0); slot; \
	     slot = map_next(map, (size_t)(slot - (map)->slots) + 1))

/* The first slot from an index on that holds a key, or NULL. */
const struct map_slot *map_next(const struct map *map, size_t index);

static inline void *map_slot_pointer(const struct map_slot *slot)
{
	return (void *)(uintptr_t)slot->value;
}

/* Keeps the keys for which `condition`, an expression in the slot `it`, holds, in a table of the size that they need.
 */
#define map_retain(table, condition) \
	do { \
		struct map kept_ = { 0 }; \
		map_foreach(it, table) \
			if (condition) \
				map_put(&kept_, it->a, it->b, it->value); \
		map_clear(table); \
		*(table) = kept_; \
	} while (0)

/* The size of the largest table that this process has had. */
size_t map_largest_bytes(void);

/* Empties the table and frees its memory. It can be used again. */
void map_clear(struct map *map);
