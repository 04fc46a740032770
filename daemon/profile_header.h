/* ID.profile in the state directory: this header, and then the resolver's compressed profile. After a crash, the header
 * tells the next daemon the trial's sample count, and whether a power failure has torn the file. It has the form of a
 * skippable Zstandard frame, so zstd(1) still reads the file. The files of older releases have no header. */
#pragma once

#include <inttypes.h>
#include <stddef.h>
#include <stdio.h>

#define PROFILE_HEADER_MAGIC 0x184d2a5aU

/* The files that a sampler writes for its trial. All have this form. */
enum stored_kind {
	STORED_PARTIAL, /* any of the others, until it is whole and is renamed */
	STORED_PROFILE, /* the latest checkpoint */
	STORED_RANGE,   /* the answer to the latest COMMAND_RANGE, until a client has it */
	STORED_REST,    /* of a trial that has ended, what came after its latest range */
};

struct stored_name {
	char text[32];
};

static inline struct stored_name stored_name(uint64_t id, enum stored_kind kind)
{
	static const char *const suffixes[] = { "partial", "profile", "range", "rest" };
	struct stored_name name;
	snprintf(name.text, sizeof(name.text), "%" PRIu64 ".%s", id, suffixes[kind]);
	return name;
}

struct profile_header {
	uint32_t magic;
	uint32_t frame_bytes; /* of the rest of the header */
	uint64_t profile_bytes;
	uint64_t checksum;
	union {
		struct {
			uint64_t samples, elapsed_ns; /* of the trial, when a checkpoint was stored */
		};
		struct {
			uint64_t since_ns, until_ns; /* of a range */
		};
	};
	uint64_t is_synced; /* set after fsync(), so that the checksum need never be checked again */
};

/* Adds bytes to a checksum that starts at 0. What never reached the disk reads as zeroes, which always lower a sum. */
static inline uint64_t profile_header_checksum(uint64_t checksum, const uint8_t *data, size_t size)
{
	for (size_t i = 0; i < size; i++)
		checksum += data[i];
	return checksum;
}
