/* Copies a resolver's profiles from its pipe into the store, or into a memfd for the merger. Each comes after its
 * length as a u64. The sampler is root and a resolver is not trusted, so the bytes are never parsed here. */
#pragma once

#include "daemon/messages.h"
#include "daemon/profile_header.h"

struct profile_sink {
	int store_fd; /* -1 for a sink in memory */
	uint64_t id, max_bytes;
	/* The owner sets the kind of the next file, and what its header says of the trial. */
	enum stored_kind kind;
	struct profile_header header;
	/* The profile that is arriving. */
	uint64_t size, received, checksum;
	size_t size_received;
	int file_fd, error;
	uint64_t stored_bytes; /* of the last complete checkpoint */
};

#define PROFILE_SINK(store, trial, limit) \
	((struct profile_sink){ \
		.store_fd = (store), .id = (trial), .max_bytes = (limit), .kind = STORED_PROFILE, .file_fd = -1 })
#define PROFILE_SINK_IN_MEMORY(limit) PROFILE_SINK(-1, 0, limit)

/* Reads what a non-blocking pipe holds. Returns 1 when a profile has been stored, 0 when more is to come, -EPIPE at
 * the end of the pipe, -EFBIG for a profile past the limit, or why a profile could not be stored. The one stored
 * before stays as it is then. */
int profile_sink_read(struct profile_sink *sink, int pipe_fd);

/* Gives the memfd in which a sink in memory has just stored a profile, and makes the sink ready for the next. */
int profile_sink_take(struct profile_sink *sink);

/* Discards a profile that has arrived only in part. */
void profile_sink_discard(struct profile_sink *sink);
