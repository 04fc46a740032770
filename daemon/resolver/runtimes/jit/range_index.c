#include "daemon/resolver/runtimes/jit/range_index.h"

/* The index is a hash of grids. Each level divides the address space into cells, 16 times as large as those of the
 * level below. A range is chained under the cell of its start, on the first level whose cells are at least its size. So
 * on each level, a range that covers an address starts in that address's cell or the one before. */
#define FIRST_CELL_BITS 12
#define BITS_PER_LEVEL 4
#define LEVELS 6
#define MIN_CHAINS 256
#define RANGES_PER_CHAIN 8

static unsigned cell_bits(unsigned level)
{
	return FIRST_CELL_BITS + level * BITS_PER_LEVEL;
}

static uint32_t *chain_of(const struct range_index *index, unsigned level, uint64_t cell)
{
	return &index->chains.items[hash_pair(level, cell) & (index->chains.count - 1)];
}

/* Chains the ranges that were added since the last search. Doing so only now saves a large file from being chained
 * again each time that the table grows. */
static void link_ranges(struct range_index *index)
{
	size_t chain_count = MAX(index->chains.count, MIN_CHAINS);
	while (index->ranges.count > chain_count * RANGES_PER_CHAIN)
		chain_count *= 4;
	if (chain_count > index->chains.count) {
		vec_at(&index->chains, chain_count - 1);
		memset(index->chains.items, 0xff, chain_count * sizeof(uint32_t));
		index->linked_count = 0;
	}
	/* Code is mostly made in the order of its addresses, so neighbours share a chain. */
	uint32_t *chain = NULL;
	uint64_t last_cell = 0;
	unsigned last_level = 0;
	for (uint32_t number = index->linked_count; number < index->ranges.count; number++) {
		struct range *range = &index->ranges.items[number];
		unsigned level = 0;
		while (range->size > 1ULL << cell_bits(level))
			level++;
		uint64_t cell = range->start >> cell_bits(level);
		if (!chain || cell != last_cell || level != last_level)
			chain = chain_of(index, level, cell);
		last_cell = cell;
		last_level = level;
		index->levels_used |= 1U << level;
		range->older = *chain;
		*chain = number;
	}
	index->linked_count = (uint32_t)index->ranges.count;
}

void range_index_add(struct range_index *index, uint64_t start, uint32_t size, uint32_t file_offset)
{
	vec_reserve(&index->ranges, 1);
	index->ranges.items[index->ranges.count++] = (struct range){ start, size, file_offset, NO_RANGE };
}

/* The newest range with a number in [first, limit) that covers an address, or NO_RANGE. */
static uint32_t search(const struct range_index *index, uint64_t address, uint32_t first, uint32_t limit)
{
	uint32_t best = NO_RANGE;
	for (unsigned level = 0; level < LEVELS; level++) {
		for (unsigned back = 0; back < 2 && index->levels_used & 1U << level; back++) {
			uint32_t number = *chain_of(index, level, (address >> cell_bits(level)) - back);
			for (; number != NO_RANGE && number >= first; number = index->ranges.items[number].older) {
				const struct range *range = &index->ranges.items[number];
				if (number < limit && address - range->start < range->size) {
					best = number;
					first = number + 1;
				}
			}
		}
	}
	return best;
}

uint32_t range_index_find(struct range_index *index, uint64_t address, uint32_t limit)
{
	uint32_t count = (uint32_t)index->ranges.count;
	if (count == 0)
		return NO_RANGE;
	if (index->linked_count < count)
		link_ranges(index);
	uint64_t answer = map_get(&index->answers, address, 0);
	uint32_t searched = (uint32_t)(answer >> 32), newest = searched ? (uint32_t)answer : NO_RANGE;
	if (searched < count) {
		uint32_t newer = search(index, address, searched, count);
		newest = newer == NO_RANGE ? newest : newer;
		map_put(&index->answers, address, 0, (uint64_t)count << 32 | newest);
	}
	return newest == NO_RANGE || newest < limit ? newest : search(index, address, 0, limit);
}

void range_index_clear(struct range_index *index)
{
	vec_free(&index->ranges);
	vec_free(&index->chains);
	map_clear(&index->answers);
	index->levels_used = index->linked_count = 0;
}
