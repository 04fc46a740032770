/* Writes the count_* columns of a Profile. */
#pragma once

#include "daemon/resolver/profile/epochs.h"
#include "daemon/resolver/profile/writer/reached_rows.h"
#include "daemon/resolver/profile/writer/reached_stacks.h"

/* How the profile numbers what counts refer to. Every stack and thread of the range must have been reached. */
struct count_numbering {
	const struct reached_stacks *stacks;
	const uint32_t *thread_rows; /* each plus 1 */
	struct reached_rows *names;
	uint64_t first_bucket; /* the profile's bucket 0 */
	bool has_states;
	bool has_epochs;      /* the profile has that column */
	uint32_t first_epoch; /* the row of the range's first; see epoch_writer.h */
};

void count_writer_write(struct epoch_range range, const struct count_numbering *numbering,
			struct compressor *compressor);
