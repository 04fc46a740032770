/* The samples, counted by time bucket, thread, event, thread state and stack. When there are too many buckets,
 * neighbours merge in pairs, so memory grows with the variety of stacks and not with the length of the trial. */
#pragma once

#include "common/bounds.h"
#include "daemon/resolver/profile/catalog.h"
#include "daemon/resolver/profile/stack_table.h"

#define FIRST_BUCKET_NS (100 * NS_PER_MS)
#define COARSE_TIMELINE_WARNING "coarse-timeline"

struct count_row {
	uint32_t bucket, thread, stack;
	uint16_t event, state;
	uint64_t samples, weight;
	uint32_t java_state; /* a string, or 0 */
};

#define COUNT_ROW_FIELDS 8

struct counts {
	uint64_t bucket_ns;
	struct stack_table stacks;
	/* In a wide program there is a row for nearly every sample, so only the last bucket's are kept as structs. The
	 * earlier ones are packed, in about 4 bytes each; see pack_row(). */
	VEC(struct count_row) open_rows;
	byte_vec packed_rows;
	uint64_t last_packed[COUNT_ROW_FIELDS];
	size_t row_count;        /* of both kinds */
	struct map open_row_ids; /* by their keys: index plus 1 */
	bool is_coarsened; /* buckets were merged because of the number of rows, and not the length of the trial */
};

void counts_init(struct counts *counts);
void counts_clear(struct counts *counts);

/* Adds a row's samples at a time since the start of the profile. */
void counts_add(struct counts *counts, uint64_t time_ns, struct count_row row);

/* Gives the rows in the order of their buckets. The counts must not change meanwhile. */
struct count_reader {
	const struct counts *counts;
	size_t packed_offset, open_index;
	uint64_t fields[COUNT_ROW_FIELDS];
};

static inline struct count_reader counts_read(const struct counts *counts)
{
	return (struct count_reader){ counts };
}

/* Returns false past the last row. */
bool count_reader_next(struct count_reader *reader, struct count_row *ret);

/* Warns if the buckets are wider than the length of the trial would explain. */
void counts_warn(const struct counts *counts, struct catalog *catalog);
