/* The contents of a profile file: its Profile message, read while it is decompressed, so that the whole is never in
 * memory. The two tables that make up most of a large profile are kept apart from the message. The counts go into
 * narrow columns, and the codes stay packed, since a report looks into few of them. */
#pragma once

#include "client/profile/column.h"
#include "common/cursor.h"
#include "common/profile_check.h"

enum count_column {
	COUNT_BUCKETS,
	COUNT_THREADS,
	COUNT_EVENTS,
	COUNT_STACKS,
	COUNT_SAMPLES,
	COUNT_WEIGHTS,
	COUNT_STATES,
	COUNT_JAVA_STATES,
	COUNT_EPOCHS,
	COUNT_COLUMNS
};

struct contents {
	Hotasm__Profile *message; /* without codes and counts */
	VEC(struct cursor) codes; /* each is a packed Code */
	struct column counts[COUNT_COLUMNS];
	size_t allowance; /* the memory that unpacking all the codes may take */
};

/* Fills a zeroed *ret, with memory from `arena` but for what contents_clear() frees. Returns NULL, or else what is
 * wrong with the input. */
const char *contents_read(struct cursor compressed, struct arena *arena, struct contents *ret);
void contents_clear(struct contents *contents);

/* Like profile_check(). `codes` must unpack contents->codes. */
const char *contents_check(const struct contents *contents, size_t event_count, struct code_stream codes);

/* The `data` of a packed Code, in place. */
struct cursor contents_code_data(struct cursor code);

/* These append a table as fields of a packed Profile. */
void contents_pack_codes(const struct contents *contents, byte_vec *out);
void contents_pack_counts(const struct contents *contents, byte_vec *out);
