/* Rows are written by stack, and then by bucket. A stack's id takes two or three bytes, which a run of it pays only
 * once, and a bucket about one. In the order of time, the counts of a wide program take half as much again. */
#include "daemon/resolver/profile/writer/count_writer.h"

#include "daemon/resolver/profile/varint.h"
#include "daemon/resolver/profile/writer/key_sort.h"

#define SORTED_ROWS 4096 /* so many are sorted at a time */
#define SLICE_ROWS 32768
/* Rows of one sample, of two and of more are kept apart, which leaves little to say in two of the columns. */
#define SAMPLE_CLASSES 3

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
	VEC(struct timed_row) unsorted;
	keyed_vec order; /* the stack and the index of each unsorted row */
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

static void add_row(struct count_writer *writer, const struct timed_row *timed, uint32_t stack_row)
{
	const struct count_row *row = &timed->row;
	struct slice *slice = &writer->slices[MIN(row->samples - 1, SAMPLE_CLASSES - 1)];
	varint_add(&slice->buckets, timed->bucket);
	varint_add(&slice->threads, writer->numbering->thread_rows[row->thread] - 1);
	varint_add(&slice->events, row->event);
	varint_add(&slice->stacks, stack_row);
	varint_add(&slice->samples, row->samples);
	varint_add(&slice->weights, row->weight);
	if (writer->numbering->has_states) {
		varint_add(&slice->states, row->state);
		varint_add(&slice->java_states, reached_string(writer->numbering->names, row->java_state));
	}
	if (writer->numbering->has_epochs)
		varint_add(&slice->epochs, timed->epoch);
	if (++slice->row_count == SLICE_ROWS)
		write_slice(writer->compressor, slice);
}

static void add_unsorted_rows(struct count_writer *writer)
{
	key_sort(&writer->order);
	uint32_t stack = 0, stack_row = 0;
	vec_foreach(next, &writer->order) {
		if (next->key != stack)
			stack_row = reached_stacks_row(writer->numbering->stacks, next->key);
		stack = next->key;
		add_row(writer, &writer->unsorted.items[next->value], stack_row);
	}
	writer->order.count = writer->unsorted.count = 0;
}

/* Adds the rows whose stacks are below `end`, and counts them in *ret_count. Returns the lowest stack that is left, or
 * UINT64_MAX. */
static uint64_t add_rows_below(struct count_writer *writer, uint64_t end, size_t *ret_count)
{
	uint64_t next = UINT64_MAX;
	size_t count = 0;
	vec_foreach(source, &writer->sources) {
		struct count_reader *reader = &source->reader;
		for (; !reader->is_done && reader->row.stack < end; count_reader_advance(reader), count++) {
			size_t index = writer->order.count++;
			writer->order.items[index] = (struct keyed){ reader->row.stack, (uint32_t)index };
			writer->unsorted.items[writer->unsorted.count++] =
				(struct timed_row){ reader->row, source->bucket, source->epoch };
			if (writer->order.count == SORTED_ROWS)
				add_unsorted_rows(writer);
		}
		if (!reader->is_done)
			next = MIN(next, reader->row.stack);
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
	vec_reserve(&writer.unsorted, SORTED_ROWS);
	vec_reserve(&writer.order, SORTED_ROWS);

	/* The runs are swept together, in steps of as many stacks as have about half of SORTED_ROWS. */
	for (uint64_t first = 0, step = 1; first != UINT64_MAX;) {
		size_t count;
		first = add_rows_below(&writer, first + step, &count);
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
	vec_free(&writer.unsorted);
	vec_free(&writer.order);
}
