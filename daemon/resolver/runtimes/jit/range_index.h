/* An index of overlapping address ranges, numbered in the order in which they were added. A later range wins for the
 * bytes that it covers, as when a JIT compiler reuses memory. Adding takes amortized constant time and about 20 bytes.
 * All zeroes is an empty index. */
#pragma once

#include "common/map.h"

#define NO_RANGE UINT32_MAX

struct __attribute__((packed)) range {
	uint64_t start;
	uint32_t size;
	uint32_t file_offset; /* of its entry in the perf map or jitdump */
	uint32_t older;       /* the next range in its hash chain */
};

struct range_index {
	VEC(struct range) ranges;
	u32_vec chains; /* the head of each hash chain, which is its newest range */
	uint32_t levels_used;
	uint32_t linked_count; /* later ranges are in no chain yet */
	struct map answers;    /* a cache by address: its newest range, and the count of ranges then */
};

void range_index_add(struct range_index *index, uint64_t start, uint32_t size, uint32_t file_offset);

/* The newest range with a number below `limit` that covers an address, or NO_RANGE. */
uint32_t range_index_find(struct range_index *index, uint64_t address, uint32_t limit);

void range_index_clear(struct range_index *index);
