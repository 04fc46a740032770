/* Hot regions, as in JMH's perfasm: runs of sampled addresses in one code, with no gap wider than --merge-margin. */
#pragma once

#include "client/analysis/summary.h"

struct region {
	struct totals totals;
	uint32_t code, start, end;           /* start and end are offsets in the code */
	size_t first_address, address_count; /* its slice of summary.sampled_addresses */
	bool is_listed;                      /* reports show its instructions */
	bool is_whole;                       /* it spans all of its code, as with --method */
	bool is_sparse;                      /* its listing has only the instructions with samples */
	bool has_inline_tree;                /* with --method, it is the hottest listed region of its code */
};

typedef VEC(struct region) region_vec;

/* Fills an empty *ret, hottest first, with at least the `wanted` hottest regions and with those to list, which it
 * marks. Returns how many regions there are. */
size_t regions_find(const struct summary *summary, size_t wanted, region_vec *ret);

/* A region that spans a whole code, with all its samples. */
struct region regions_whole(const struct summary *summary, uint32_t code);
