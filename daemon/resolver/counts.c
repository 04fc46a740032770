#include "daemon/resolver/counts.h"

#include "common/bounds.h"

#define FIRST_BUCKET_NS (100 * NS_PER_MS)

void counts_init(struct counts *counts)
{
	*counts = (struct counts){ .bucket_ns = FIRST_BUCKET_NS };
	vec_at(&counts->stacks, 0);
}

void counts_clear(struct counts *counts)
{
	vec_free(&counts->stacks);
	vec_free(&counts->rows);
	map_clear(&counts->stack_ids);
	map_clear(&counts->open_rows);
}

uint32_t counts_stack(struct counts *counts, uint32_t location, uint32_t parent)
{
	uint32_t id = (uint32_t)map_get(&counts->stack_ids, location, parent);
	if (id == 0) {
		id = (uint32_t)counts->stacks.count;
		vec_add(&counts->stacks, { location, parent });
		map_put(&counts->stack_ids, location, parent, id);
	}
	return id;
}

static uint32_t last_bucket(const struct counts *counts)
{
	return counts->rows.count ? counts->rows.items[counts->rows.count - 1].bucket : 0;
}

static void add_row(struct counts *counts, struct count_row row)
{
	/* Samples from different CPUs can be microseconds out of order. */
	row.bucket = MAX(row.bucket, last_bucket(counts));
	if (row.bucket > last_bucket(counts))
		map_clear(&counts->open_rows);

	uint64_t who = (uint64_t)row.thread << 32 | (uint64_t)row.event << 16 | row.state;
	uint64_t found = map_get(&counts->open_rows, who, row.stack);
	if (found) {
		counts->rows.items[found - 1].samples += row.samples;
		counts->rows.items[found - 1].weight += row.weight;
		return;
	}
	vec_add(&counts->rows, row);
	map_put(&counts->open_rows, who, row.stack, counts->rows.count);
}

/* In place: a row is never written past the one that is being read. */
static void merge_buckets(struct counts *counts)
{
	size_t old_count = counts->rows.count;
	counts->bucket_ns *= 2;
	counts->rows.count = 0;
	map_clear(&counts->open_rows);
	for (size_t i = 0; i < old_count; i++) {
		struct count_row row = counts->rows.items[i];
		row.bucket /= 2;
		add_row(counts, row);
	}
}

void counts_add(struct counts *counts, uint64_t time_ns, struct count_row row)
{
	while (time_ns / counts->bucket_ns >= MAX_BUCKETS ||
	       (counts->rows.count >= MAX_COUNT_ROWS && time_ns >= counts->bucket_ns))
		merge_buckets(counts);
	row.bucket = (uint32_t)(time_ns / counts->bucket_ns);
	add_row(counts, row);
}
