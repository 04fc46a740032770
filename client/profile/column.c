#include "client/profile/column.h"

static void add_block(struct column *column, struct column_block block, uint64_t greatest)
{
	column->least = column->blocks.count > 0 ? MIN(column->least, block.least) : block.least;
	column->greatest = MAX(column->greatest, greatest);
	vec_add(&column->blocks, block);
}

static void seal_block(struct column *column, size_t rows, struct arena *arena)
{
	const uint64_t *values = column->pending;
	uint64_t least = values[0], greatest = values[0];
	for (size_t i = 1; i < rows; i++) {
		least = MIN(least, values[i]);
		greatest = MAX(greatest, values[i]);
	}

	size_t width = 0;
	uint64_t mask = 0;
	for (; mask < greatest - least; width++)
		mask = mask << 8 | 0xff;
	uint8_t *distances = arena_allocate(arena, rows * width + sizeof(uint64_t));
	memset(distances + rows * width, 0, sizeof(uint64_t));
	for (size_t i = 0; width > 0 && i < rows; i++) {
		uint64_t distance = htole64(values[i] - least);
		memcpy(distances + i * width, &distance, sizeof(distance));
	}
	add_block(column, (struct column_block){ least, mask, distances, width }, greatest);
}

void column_append(struct column *column, const uint64_t *values, size_t count, struct arena *arena)
{
	if (!column->pending)
		column->pending = xreallocarray(NULL, COLUMN_BLOCK_ROWS, sizeof(*column->pending));
	for (size_t done = 0; done < count;) {
		size_t filled = column->count % COLUMN_BLOCK_ROWS,
		       taken = MIN(count - done, COLUMN_BLOCK_ROWS - filled);
		memcpy(column->pending + filled, values + done, taken * sizeof(*values));
		column->count += taken;
		done += taken;
		if (filled + taken == COLUMN_BLOCK_ROWS)
			seal_block(column, COLUMN_BLOCK_ROWS, arena);
	}
}

void column_repeat(struct column *column, uint64_t value, size_t count, struct arena *arena)
{
	static const uint8_t no_distance[sizeof(uint64_t)];
	while (count > 0) {
		if (count >= COLUMN_BLOCK_ROWS && column->count % COLUMN_BLOCK_ROWS == 0) {
			add_block(column, (struct column_block){ value, .distances = no_distance }, value);
			column->count += COLUMN_BLOCK_ROWS;
			count -= COLUMN_BLOCK_ROWS;
		} else {
			column_append(column, &value, 1, arena);
			count--;
		}
	}
}

void column_finish(struct column *column, struct arena *arena)
{
	if (column->count % COLUMN_BLOCK_ROWS != 0)
		seal_block(column, column->count % COLUMN_BLOCK_ROWS, arena);
	free(take_ptr(column->pending));
}

void column_clear(struct column *column)
{
	vec_free(&column->blocks);
	free(take_ptr(column->pending));
}
