#include "daemon/resolver/runtimes/jit/range_index.h"

/* The index is a hash of grids. Each level divides the address space into cells, 16 times as large as those of the
 * level below. A range is chained under the cell of its start, on the first level whose cells are at least its size. So
 * on each level, a range that covers an address starts in that address's cell or the one before. */
#define FIRST_CELL_BITS 12
#define BITS_PER_LEVEL 4
#define LEVELS 6
#define RANGES_PER_CHAIN 8

static unsigned cell_bits(unsigned level)
{
	return FIRST_CELL_BITS + level * BITS_PER_LEVEL;
}

static uint32_t *chain_of(const struct range_index *index, unsigned level, uint64_t cell)
{
	return &index->chains.items[hash_pair(level, cell) & (index->chains.count - 1)];
}

static void link_range(struct range_index *index, uint32_t number)
{
	struct range *range = &index->ranges.items[number];
	unsigned level = 0;
	while (range->size > 1ULL << cell_bits(level))
		level++;
	index->levels_used |= 1U << level;
	uint32_t *chain = chain_of(index, level, range->start >> cell_bits(level));
	range->older = *chain;
	*chain = number;
}

void range_index_add(struct range_index *index, uint64_t start, uint32_t size, uint32_t file_offset)
{
	uint32_t number = (uint32_t)index->ranges.count, first_unlinked = number;
	vec_add(&index->ranges, { start, size, file_offset, NO_RANGE });
	if (index->ranges.count > index->chains.count * RANGES_PER_CHAIN) {
		vec_at(&index->chains, MAX(4 * index->chains.count, 256) - 1);
		memset(index->chains.items, 0xff, index->chains.count * sizeof(uint32_t));
		first_unlinked = 0;
	}
	for (uint32_t i = first_unlinked; i <= number; i++)
		link_range(index, i);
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
	index->levels_used = 0;
}
