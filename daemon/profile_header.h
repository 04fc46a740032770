/* ID.profile in the state directory: this header, and then the resolver's compressed profile. After a crash, the header
 * tells the next daemon the trial's sample count, and whether a power failure has torn the file. It has the form of a
 * skippable Zstandard frame, so zstd(1) still reads the file. The files of older releases have no header. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define PROFILE_HEADER_MAGIC 0x184d2a5aU

struct profile_header {
	uint32_t magic;
	uint32_t frame_bytes; /* of the rest of the header */
	uint64_t profile_bytes;
	uint64_t checksum;
	uint64_t samples, elapsed_ns; /* of the trial, when the profile was stored */
	uint64_t is_synced;           /* set after fsync(), so that the checksum need never be checked again */
};

/* Adds bytes to a checksum that starts at 0. What never reached the disk reads as zeroes, which always lower a sum. */
static inline uint64_t profile_header_checksum(uint64_t checksum, const uint8_t *data, size_t size)
{
	for (size_t i = 0; i < size; i++)
		checksum += data[i];
	return checksum;
}
