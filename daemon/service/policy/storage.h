/* Shares the limit "storage" among the accounts. An account may grow into half of the space that the others leave,
 * so there is always room for a new user. It may keep what it holds already, so nobody's trials are evicted for
 * another's. An account that can grow no further loses its own oldest trials. Root is exempt. */
#pragma once

#include "daemon/service/policy/accounts.h"
#include "daemon/service/policy/config.h"

struct disk_usage {
	uint64_t used_bytes; /* by everyone's trials, as storage_disk_bytes() counts them */
	uint64_t free_bytes; /* on the state directory's file system; UINT64_MAX if it does not say */
};

/* Returns the disk space of a trial whose profile has this size: whole blocks for the profile, and one for the
 * metadata. */
uint64_t storage_disk_bytes(uint64_t profile_bytes);

/* Returns the most disk space that an account's trials may take. held_bytes is what they took before the newest
 * profile was stored. */
uint64_t storage_allowance(const struct config *config, struct disk_usage disk, const struct account *account,
			   uint64_t held_bytes);

/* Fails unless an account has room for one more trial. Lowers *profile_bytes to the largest profile that would fit. */
int storage_admit(const struct config *config, struct disk_usage disk, const struct account *account,
		  uint64_t *profile_bytes, struct failure *failure);
