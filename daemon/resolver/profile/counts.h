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

#define COUNT_ROW_FIELDS 8

/* Walks a run, which must not change meanwhile. `row` holds a row until is_done. */
struct count_reader {
	struct count_row row;
	bool is_done;
	const uint8_t *at, *end;
	uint64_t fields[COUNT_ROW_FIELDS];
};

struct count_reader count_run_read(const struct count_run *run);
void count_reader_advance(struct count_reader *reader);

#define count_run_foreach(reader, run) \
	for (struct count_reader reader = count_run_read(run); !(reader).is_done; count_reader_advance(&(reader)))
