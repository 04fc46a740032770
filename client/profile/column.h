/* A long column of numbers in little memory. It is cut into blocks, and a block holds each number as its distance from
 * the block's least, in as few bytes as the greatest distance needs. Any row can be read without decoding others. */
#pragma once

#include <endian.h>

#include "client/profile/arena.h"

#define COLUMN_BLOCK_ROWS 1024

struct column_block {
	uint64_t least, mask;
	const uint8_t *distances; /* little-endian, and padded so that 8 bytes can be read at each */
	size_t width;
};

/* All zeroes is an empty column. */
struct column {
	VEC(struct column_block) blocks;
	size_t count;
	uint64_t least, greatest;
	uint64_t *pending; /* the rows of the block that is being filled */
};

/* The blocks' bytes are taken from `arena`. */
void column_append(struct column *column, const uint64_t *values, size_t count, struct arena *arena);

/* Appends one value many times. */
void column_repeat(struct column *column, uint64_t value, size_t count, struct arena *arena);

/* Makes the column readable. Nothing more may be appended. */
void column_finish(struct column *column, struct arena *arena);
void column_clear(struct column *column);

static inline uint64_t column_at(const struct column *column, size_t row)
{
	const struct column_block *block = &column->blocks.items[row / COLUMN_BLOCK_ROWS];
	uint64_t distance;
	memcpy(&distance, block->distances + row % COLUMN_BLOCK_ROWS * block->width, sizeof(distance));
	return block->least + (le64toh(distance) & block->mask);
}
