/* Address ranges in the order in which they were announced, where a later one wins for the bytes that it covers.
 * Adding takes constant time and 20 bytes. All zeroes is an empty index. */
#pragma once

#include "common/map.h"

#define NO_RANGE UINT32_MAX

struct __attribute__((packed)) range {
	uint64_t start;
	uint32_t size;
	uint32_t file_offset; /* of what announced it */
	uint32_t older;       /* the next in its chain */
};

struct range_index {
	VEC(struct range) ranges;
	u32_vec chains; /* the newest range of each, by hash */
	uint32_t levels_used;
	struct map answers; /* for each address asked about: its newest range, and how many there were */
};

void range_index_add(struct range_index *index, uint64_t start, uint32_t size, uint32_t file_offset);

/* The newest range with a number below `limit` that covers an address, or NO_RANGE. */
uint32_t range_index_find(struct range_index *index, uint64_t address, uint32_t limit);

void range_index_clear(struct range_index *index);
