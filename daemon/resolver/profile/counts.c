#include "daemon/resolver/profile/counts.h"

void counts_init(struct counts *counts)
{
	*counts = (struct counts){ .bucket_ns = FIRST_BUCKET_NS };
	vec_at(&counts->stacks, 0);
}

void counts_clear(struct counts *counts)
{
	vec_free(&counts->stacks);
	vec_free(&counts->rows);
	free(counts->stack_slots);
	map_clear(&counts->open_rows);
}

/* The slot that holds a stack's id, or the free one where it belongs. */
static uint32_t *find_stack_slot(const struct counts *counts, struct stack_node node)
{
	size_t mask = counts->stack_slot_count - 1;
	for (size_t i = hash_pair(node.location, node.parent) & mask;; i = (i + 1) & mask) {
		const struct stack_node *held = &counts->stacks.items[counts->stack_slots[i]];
		if (counts->stack_slots[i] == 0 || (held->location == node.location && held->parent == node.parent))
			return &counts->stack_slots[i];
	}
}

/* Doubles the hash table. It is rebuilt from counts->stacks, so the old slots are freed first, which lowers the peak of
 * memory. */
static void grow_stack_slots(struct counts *counts)
{
	free(counts->stack_slots);
	counts->stack_slot_count = MAX(2 * counts->stack_slot_count, 16);
	counts->stack_slots = xcalloc(counts->stack_slot_count, sizeof(*counts->stack_slots));
	for (uint32_t id = 1; id < counts->stacks.count; id++)
		if (counts->stacks.items[id].parent != id - 1)
			*find_stack_slot(counts, counts->stacks.items[id]) = id;
}

uint32_t counts_stack(struct counts *counts, uint32_t location, uint32_t parent)
{
	struct stack_node node = { location, parent };
	uint32_t next = parent + 1;
	if (next == counts->stacks.count)
		vec_add(&counts->stacks, node);
	if (counts->stacks.items[next].parent == parent && counts->stacks.items[next].location == location)
		return next;

	if (2 * counts->hashed_stacks >= counts->stack_slot_count)
		grow_stack_slots(counts);
	uint32_t *slot = find_stack_slot(counts, node);
	if (*slot == 0) {
		*slot = (uint32_t)counts->stacks.count;
		vec_add(&counts->stacks, node);
		counts->hashed_stacks++;
	}
	return *slot;
}

static uint32_t last_bucket(const struct counts *counts)
{
	return counts->rows.count ? counts->rows.items[counts->rows.count - 1].bucket : 0;
}

static void add_row(struct counts *counts, struct count_row row)
{
	/* Samples from different CPUs can be microseconds out of order. A late one joins the last bucket, to keep the
	 * rows sorted. */
	row.bucket = MAX(row.bucket, last_bucket(counts));
	if (row.bucket > last_bucket(counts))
		map_clear(&counts->open_rows);

	uint64_t who = (uint64_t)row.thread << 32 | (uint64_t)row.event << 16 | row.state;
	uint64_t what = (uint64_t)row.java_state << 32 | row.stack;
	uint64_t found = map_get(&counts->open_rows, who, what);
	if (found) {
		counts->rows.items[found - 1].samples += row.samples;
		counts->rows.items[found - 1].weight += row.weight;
		return;
	}
	vec_add(&counts->rows, row);
	map_put(&counts->open_rows, who, what, counts->rows.count);
}

/* Doubles the bucket width. It works in place, since merging never writes a row past the one that is being read. */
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
	while (time_ns / counts->bucket_ns >= MAX_BUCKETS)
		merge_buckets(counts);
	while (counts->rows.count >= MAX_COUNT_ROWS && time_ns >= counts->bucket_ns) {
		merge_buckets(counts);
		counts->is_coarsened = true;
	}
	row.bucket = (uint32_t)(time_ns / counts->bucket_ns);
	add_row(counts, row);
}

void counts_warn(const struct counts *counts, struct catalog *catalog)
{
	if (counts->is_coarsened)
		catalog_warn(
			catalog, COARSE_TIMELINE_WARNING, 0,
			"The samples have so many different stacks and threads that their times were kept only in "
			"steps of %.1f s, to which the timeline, --from and --to are rounded. For finer steps, profile "
			"for less time, lower --frequency, or leave out --stacks.",
			(double)counts->bucket_ns / NS_PER_S);
}
