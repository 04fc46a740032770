#include "daemon/resolver/profile/counts.h"

void counts_init(struct counts *counts)
{
	*counts = (struct counts){ .bucket_ns = FIRST_BUCKET_NS };
	stack_table_init(&counts->stacks);
}

void counts_clear(struct counts *counts)
{
	stack_table_clear(&counts->stacks);
	vec_free(&counts->open_rows);
	vec_free(&counts->packed_rows);
	map_clear(&counts->open_row_ids);
}

/* A packed row is a byte with a bit for each field that differs from the row before, and then those fields as LEB128.
 */
static void pack_row(struct counts *counts, const struct count_row *row)
{
	enum {
		MAX_LEB128_BYTES = 10
	};
	const uint64_t fields[COUNT_ROW_FIELDS] = { row->bucket, row->thread,  row->stack,  row->event,
						    row->state,  row->samples, row->weight, row->java_state };
	byte_vec *out = &counts->packed_rows;
	vec_reserve(out, 1 + COUNT_ROW_FIELDS * MAX_LEB128_BYTES);
	uint8_t *changed = &out->items[out->count++];
	*changed = 0;
	for (unsigned i = 0; i < COUNT_ROW_FIELDS; i++) {
		if (fields[i] == counts->last_packed[i])
			continue;
		*changed |= 1U << i;
		uint64_t rest = counts->last_packed[i] = fields[i];
		for (; rest >= 0x80; rest >>= 7)
			out->items[out->count++] = (uint8_t)(rest | 0x80);
		out->items[out->count++] = (uint8_t)rest;
	}
}

static struct count_row unpack_row(struct count_reader *reader)
{
	const uint8_t *bytes = reader->counts->packed_rows.items, *at = bytes + reader->packed_offset;
	uint64_t *fields = reader->fields;
	for (unsigned changed = *at++; changed != 0; changed &= changed - 1) {
		uint64_t value = 0;
		unsigned shift = 0;
		for (; *at & 0x80; shift += 7)
			value |= (uint64_t)(*at++ & 0x7f) << shift;
		fields[__builtin_ctz(changed)] = value | (uint64_t)*at++ << shift;
	}
	reader->packed_offset = (size_t)(at - bytes);
	return (struct count_row){ (uint32_t)fields[0], (uint32_t)fields[1], (uint32_t)fields[2], (uint16_t)fields[3],
				   (uint16_t)fields[4], fields[5],           fields[6],           (uint32_t)fields[7] };
}

bool count_reader_next(struct count_reader *reader, struct count_row *ret)
{
	const struct counts *counts = reader->counts;
	if (reader->packed_offset < counts->packed_rows.count)
		*ret = unpack_row(reader);
	else if (reader->open_index < counts->open_rows.count)
		*ret = counts->open_rows.items[reader->open_index++];
	else
		return false;
	return true;
}

/* In this order all columns but the stacks have long runs, which take next to nothing here or in the file. */
static int compare_rows(const void *a, const void *b)
{
	const struct count_row *x = a, *y = b;
	if (x->thread != y->thread)
		return COMPARE(x->thread, y->thread);
	if (x->event != y->event)
		return COMPARE(x->event, y->event);
	return x->samples != y->samples ? COMPARE(x->samples, y->samples) : COMPARE(x->stack, y->stack);
}

static void close_bucket(struct counts *counts)
{
	vec_sort(&counts->open_rows, compare_rows);
	vec_foreach(row, &counts->open_rows)
		pack_row(counts, row);
	counts->open_rows.count = 0;
	map_clear(&counts->open_row_ids);
}

static void add_row(struct counts *counts, struct count_row row)
{
	/* Samples from different CPUs can be microseconds out of order. A late one joins the last bucket, to keep the
	 * rows sorted. */
	uint32_t last_bucket = counts->open_rows.count ? counts->open_rows.items[0].bucket : 0;
	row.bucket = MAX(row.bucket, last_bucket);
	if (row.bucket > last_bucket)
		close_bucket(counts);

	uint64_t who = (uint64_t)row.thread << 32 | (uint64_t)row.event << 16 | row.state;
	uint64_t what = (uint64_t)row.java_state << 32 | row.stack;
	uint64_t found = map_get(&counts->open_row_ids, who, what);
	if (found) {
		counts->open_rows.items[found - 1].samples += row.samples;
		counts->open_rows.items[found - 1].weight += row.weight;
		return;
	}
	vec_add(&counts->open_rows, row);
	map_put(&counts->open_row_ids, who, what, counts->open_rows.count);
	counts->row_count++;
}

/* Doubles the bucket width. */
static void merge_buckets(struct counts *counts)
{
	close_bucket(counts);
	struct counts old = { .packed_rows = counts->packed_rows };
	counts->packed_rows = (byte_vec){ 0 };
	memset(counts->last_packed, 0, sizeof(counts->last_packed));
	counts->row_count = 0;
	counts->bucket_ns *= 2;
	struct count_reader reader = counts_read(&old);
	for (struct count_row row; count_reader_next(&reader, &row);) {
		row.bucket /= 2;
		add_row(counts, row);
	}
	vec_free(&old.packed_rows);
}

void counts_add(struct counts *counts, uint64_t time_ns, struct count_row row)
{
	while (time_ns / counts->bucket_ns >= MAX_BUCKETS)
		merge_buckets(counts);
	while (counts->row_count >= MAX_COUNT_ROWS && time_ns >= counts->bucket_ns) {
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
