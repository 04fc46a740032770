/* A hash index over the rows of a table. It holds only their ids and 32 bits of their hashes, which is a third of what
 * a struct map takes, so its user compares the rows themselves. All zeroes is an empty index. */
#pragma once

#include "common/map.h"

#define NO_ID UINT32_MAX

struct id_slot {
	uint32_t hash;
	uint32_t number; /* the id plus 1, or 0 in a free slot */
};

struct id_index {
	struct id_slot *slots;
	uint32_t count, capacity;
};

/* The capacity is no power of two, so that the index can grow in small steps. */
static inline uint32_t id_index_home(const struct id_index *index, uint32_t hash)
{
	return (uint32_t)((uint64_t)hash * index->capacity >> 32);
}

static inline uint32_t id_index_next(const struct id_index *index, uint32_t slot)
{
	return slot + 1 < index->capacity ? slot + 1 : 0;
}

/* Gives the id with this hash for which `matches`, an expression in `it`, holds; or NO_ID. */
#define id_index_find(index, row_hash, matches) \
	({ \
		const struct id_index *index_ = (index); \
		uint32_t hash_ = (uint32_t)(row_hash), found_ = NO_ID; \
		for (uint32_t slot_ = id_index_home(index_, hash_); \
		     found_ == NO_ID && index_->count > 0 && index_->slots[slot_].number != 0; \
		     slot_ = id_index_next(index_, slot_)) { \
			uint32_t it = index_->slots[slot_].number - 1; \
			if (index_->slots[slot_].hash == hash_ && (matches)) \
				found_ = it; \
		} \
		found_; \
	})

void id_index_add(struct id_index *index, uint64_t hash, uint32_t id);

/* Removes each id for which is_kept[id] is false. */
void id_index_retain(struct id_index *index, const bool *is_kept);

/* Empties the index and frees its memory. It can be used again. */
void id_index_clear(struct id_index *index);

/* Puts a row into a table, in the place of one that was freed if the u32_vec `free_ids` has any, and gives its id. */
#define table_add(rows, free_ids, ...) \
	({ \
		__typeof__(*(rows)->items) row_ = __VA_ARGS__; \
		uint32_t id_ = (free_ids)->count ? (free_ids)->items[--(free_ids)->count] : (uint32_t)(rows)->count; \
		*vec_at(rows, id_) = row_; \
		id_; \
	})

/* Zeroes each row of a table for which is_kept[id] is false, and makes those the table's `free_ids`. The lowest are
 * used first, and those at the end are cut off, so a table shrinks again after a burst. */
#define table_retain(rows, free_ids, is_kept) \
	do { \
		while ((rows)->count > 0 && !(is_kept)[(rows)->count - 1]) \
			(rows)->count--; \
		vec_free(free_ids); \
		for (size_t id_ = (rows)->count; id_-- > 0;) { \
			if ((is_kept)[id_]) \
				continue; \
			memset(&(rows)->items[id_], 0, vec_item_size(rows)); \
			vec_add(free_ids, (uint32_t)id_); \
		} \
	} while (0)
