/* Opens, verifies and syncs a trial's ID.profile, or a range of it. Only the header (daemon/profile_header.h) is
 * interpreted: the rest comes from an unprivileged resolver, and root never parses it. */
#pragma once

#include "common/base.h"
#include "daemon/profile_header.h"

struct stored_profile {
	int fd;         /* at the first byte of the profile; -1 if there is none */
	uint64_t bytes; /* of the profile, without the header */
	uint64_t stored_unix_ns;
	struct profile_header header; /* all zeroes if the file has none */
};

#define STORED_PROFILE_NONE ((struct stored_profile){ .fd = -1 })

/* Returns 0, or -ENOENT if the trial has no such file. */
int stored_profile_open(int dir_fd, uint64_t id, enum stored_kind kind, struct stored_profile *ret);
void stored_profile_close(struct stored_profile *file);

/* Whether only a part of the file reached the disk before a power failure. A file that is not marked as synced is
 * read in full, for its checksum. */
bool stored_profile_is_torn(const struct stored_profile *file);

/* Brings the file to the disk, and then marks it as synced. Blocks. */
int stored_profile_sync(int dir_fd, uint64_t id);
