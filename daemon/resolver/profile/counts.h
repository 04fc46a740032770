/* Counts of samples. In a wide program there is a row for nearly every sample, so the rows of a time bucket are kept
 * packed, in about 3 bytes each, as a run. */
#pragma once

#include "common/base.h"

/* The samples that share a thread, event, thread state and stack. */
struct count_row {
	uint32_t thread, stack;
	uint16_t event, state;
	uint32_t java_state; /* a string, or 0 */
	uint64_t samples, weight;
};

typedef VEC(struct count_row) count_row_vec;

/* Its rows ascend by stack, and no two have the same key. */
struct count_run {
	uint64_t bucket;
	size_t row_count;
	byte_vec packed;
};

/* Packs rows, which are left in another order. */
struct count_run count_run_pack(uint64_t bucket, count_row_vec *rows);

/* Adds the rows of `other` to a run, and frees them. */
void count_run_absorb(struct count_run *run, struct count_run *other);

/* Replaces each stack by new_ids[stack], which must keep their order. */
void count_run_renumber(struct count_run *run, const uint32_t *new_ids);

/* A packed row starts with a head of 3 bytes, which has the low bits of what varies most: the step from the stack of
 * the row before, the thread and the number of samples. So most rows are read without a branch that is hard to predict.
 * The rest is in these fields. If any differs from the row before, a byte follows with a bit for each that does, and
 * then those as varints. The weight is split, since with a fixed period only the number of samples varies. */
enum count_field {
	FIELD_STACK_STEP,
	FIELD_SAMPLES,
	FIELD_THREAD,
	FIELD_WEIGHT_EACH,
	FIELD_WEIGHT_REST,
	FIELD_EVENT,
	FIELD_STATE,
	FIELD_JAVA_STATE,
	COUNT_ROW_FIELDS
};

#define COUNT_HEAD_BYTES 3

union count_head {
	struct {
		uint32_t stack_step : 11, samples : 4, has_changes : 1, thread : 8;
	};
	uint8_t bytes[sizeof(uint32_t)];
};

/* Walks a run, which must not change meanwhile. `row` holds a row until is_done. */
struct count_reader {
	struct count_row row;
	bool is_done;
	const uint8_t *at, *end;
	uint64_t fields[COUNT_ROW_FIELDS];
};

struct count_reader count_run_read(const struct count_run *run);

/* For count_reader_advance() only. */
void count_reader_take_changes(struct count_reader *reader);

static inline void count_reader_advance(struct count_reader *reader)
{
	reader->is_done = reader->at == reader->end;
	if (reader->is_done)
		return;
	/* A run has room after its last row for this. */
	union count_head head;
	memcpy(&head, reader->at, sizeof(head));
	reader->at += COUNT_HEAD_BYTES;
	if (head.has_changes)
		count_reader_take_changes(reader);
	const uint64_t *fields = reader->fields;
	struct count_row *row = &reader->row;
	row->thread = (uint32_t)fields[FIELD_THREAD] + head.thread;
	row->stack += (uint32_t)fields[FIELD_STACK_STEP] + head.stack_step;
	row->samples = fields[FIELD_SAMPLES] + head.samples;
	row->weight = fields[FIELD_WEIGHT_EACH] * row->samples + fields[FIELD_WEIGHT_REST];
}

#define count_run_foreach(reader, run) \
	for (struct count_reader reader = count_run_read(run); !(reader).is_done; count_reader_advance(&(reader)))
