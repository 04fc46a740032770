/* Rows are written by stack, and then by bucket. A stack's id takes two or three bytes, which a run of it pays only
 * once, and a bucket about one. In the order of time, the counts of a wide program take half as much again. */
#include "daemon/resolver/profile/writer/count_writer.h"

#include "common/prefetch.h"
#include "daemon/resolver/profile/varint.h"
#include "daemon/resolver/profile/writer/key_sort.h"

#define SORTED_ROWS 8192 /* so many are sorted at a time */
#define SLICE_ROWS 32768
/* Rows of one sample, of two and of more are kept apart, which leaves little to say in two of the columns. */
#define SAMPLE_CLASSES 3
#define SAMPLE_CLASSES_ROOM 4 /* rounded up to a power of two */

struct slice {
	size_t row_count;
	byte_vec buckets, threads, events, stacks, samples, weights, states, java_states, epochs;
};

struct timed_row {
	struct count_row row;
	uint32_t bucket, epoch;
};

struct source {
	struct count_reader reader;
	uint32_t bucket, epoch;
};

struct count_writer {
	const struct count_numbering *numbering;
	struct compressor *compressor;
	VEC(struct source) sources; /* one for each run */
	struct timed_row *unsorted; /* with room for SORTED_ROWS */
	keyed_vec order; /* for each unsorted row: its stack, and its index * SAMPLE_CLASSES_ROOM + its class */
	struct slice slices[SAMPLE_CLASSES];
};

static void write_slice(struct compressor *compressor, struct slice *slice)
{
	compressor_add_column(compressor, "count_buckets", &slice->buckets);
	compressor_add_column(compressor, "count_threads", &slice->threads);
	compressor_add_column(compressor, "count_events", &slice->events);
	compressor_add_column(compressor, "count_stacks", &slice->stacks);
	compressor_add_column(compressor, "count_samples", &slice->samples);
	compressor_add_column(compressor, "count_weights", &slice->weights);
	compressor_add_column(compressor, "count_states", &slice->states);
	compressor_add_column(compressor, "count_java_states", &slice->java_states);
	compressor_add_column(compressor, "count_epochs", &slice->epochs);
	slice->row_count = 0;
}

static void slice_clear(struct slice *slice)
{
	byte_vec *columns[] = { &slice->buckets, &slice->threads, &slice->events,      &slice->stacks, &slice->samples,
				&slice->weights, &slice->states,  &slice->java_states, &slice->epochs };
	for (size_t i = 0; i < ARRAY_SIZE(columns); i++)
		vec_free(columns[i]);
}

/* Appends `value`, an expression in the timed_row `it`, to a column for each of the rows that `order` has. */
#define add_values(column, rows, order, count, value) \
	do { \
		vec_reserve(column, (count)*MAX_VARINT_BYTES); \
		uint8_t *at_ = (column)->items + (column)->count; \
		for (size_t i_ = 0; i_ < (count); i_++) { \
			const struct timed_row *it = &(rows)[(order)[i_]]; \
			at_ = varint_put(at_, value); \
		} \
		(column)->count = (size_t)(at_ - (column)->items); \
	} while (0)

static void add_rows(struct count_writer *writer, struct slice *slice, const uint16_t *order, size_t count)
{
	const struct count_numbering numbering = *writer->numbering;
	const struct reached_stacks stacks = *numbering.stacks;
	const struct timed_row *rows = writer->unsorted;
	add_values(&slice->buckets, rows, order, count, it->bucket);
	add_values(&slice->threads, rows, order, count, numbering.thread_rows[it->row.thread] - 1);
	add_values(&slice->events, rows, order, count, it->row.event);
	add_values(&slice->stacks, rows, order, count, reached_stacks_row(&stacks, it->row.stack));
	add_values(&slice->samples, rows, order, count, it->row.samples);
	add_values(&slice->weights, rows, order, count, it->row.weight);
	if (numbering.has_states) {
		add_values(&slice->states, rows, order, count, it->row.state);
		add_values(&slice->java_states, rows, order, count,
			   reached_string(numbering.names, it->row.java_state));
	}
	if (numbering.has_epochs)
		add_values(&slice->epochs, rows, order, count, it->epoch);
	slice->row_count += count;
	if (slice->row_count >= SLICE_ROWS)
		write_slice(writer->compressor, slice);
}

static void add_unsorted_rows(struct count_writer *writer)
{
	key_sort(&writer->order);
	uint16_t orders[SAMPLE_CLASSES][SORTED_ROWS] = { 0 };
	size_t counts[SAMPLE_CLASSES] = { 0 };
	vec_foreach(next, &writer->order) {
		size_t class = next->value % SAMPLE_CLASSES_ROOM;
		orders[class][counts[class]++] = (uint16_t)(next->value / SAMPLE_CLASSES_ROOM);
	}
	for (size_t class = 0; class < SAMPLE_CLASSES; class ++)
		add_rows(writer, &writer->slices[class], orders[class], counts[class]);
	writer->order.count = 0;
}

/* Adds the rows whose stacks are from `first`, the lowest that is left, to below `end`, and counts them in *ret_count.
 * Returns the lowest stack that is left then, or UINT64_MAX. */
static uint64_t add_rows_between(struct count_writer *writer, uint64_t first, uint64_t end, size_t *ret_count)
{
	uint64_t next = UINT64_MAX;
	size_t count = 0;
	vec_foreach(source, &writer->sources) {
		struct count_reader *reader = &source->reader;
		for (; !reader->is_done && reader->row.stack < end; count_reader_advance(reader), count++) {
			const struct count_row *row = &reader->row;
			size_t index = writer->order.count++;
			size_t class = MIN(row->samples - 1, SAMPLE_CLASSES - 1);
			writer->order.items[index] = (struct keyed){ (uint32_t)(row->stack - first),
								     (uint32_t)(index * SAMPLE_CLASSES_ROOM + class) };
			writer->unsorted[index] = (struct timed_row){ *row, source->bucket, source->epoch };
			if (index + 1 == SORTED_ROWS)
				add_unsorted_rows(writer);
		}
		if (!reader->is_done)
			next = MIN(next, reader->row.stack);
		/* There are more runs than the processor can follow by itself. */
		__builtin_prefetch(reader->at + MIN(reader->end - reader->at, CACHE_LINE_BYTES));
	}
	add_unsorted_rows(writer);
	*ret_count = count;
	return next;
}

void count_writer_write(struct epoch_range range, const struct count_numbering *numbering,
			struct compressor *compressor)
{
	struct count_writer writer = { numbering, compressor };
	uint32_t epoch_row = numbering->first_epoch;
	vec_foreach(epoch, &range) {
		vec_foreach(run, &epoch->runs)
			vec_add(&writer.sources,
				{ count_run_read(run), (uint32_t)(run->bucket - numbering->first_bucket), epoch_row });
		epoch_row += epoch->boundary == BOUNDARY_LASTING;
	}
	writer.unsorted = xreallocarray(NULL, SORTED_ROWS, sizeof(*writer.unsorted));
	vec_reserve(&writer.order, SORTED_ROWS);

	/* The runs are swept together, in steps of as many stacks as have about half of SORTED_ROWS. */
	for (uint64_t first = 0, step = 1; first != UINT64_MAX;) {
		size_t count;
		first = add_rows_between(&writer, first, first + step, &count);
		if (count < SORTED_ROWS / 3)
			step = MIN(2 * step, UINT32_MAX);
		else if (count > SORTED_ROWS * 3 / 4)
			step = (step + 1) / 2;
	}

	for (size_t i = 0; i < SAMPLE_CLASSES; i++) {
		write_slice(compressor, &writer.slices[i]);
		slice_clear(&writer.slices[i]);
	}
	vec_free(&writer.sources);
	free(writer.unsorted);
	vec_free(&writer.order);
}
