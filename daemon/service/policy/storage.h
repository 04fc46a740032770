/* Shares the limit "storage" among users. Each may grow into half of what the others leave, so there is always room
 * for one more, and may keep what they hold already, so nobody's trials are removed to make room for another's. A user
 * who can grow no further makes room for a new profile out of their own oldest. Root is not held to it. */
#pragma once

#include "daemon/service/policy/accounts.h"
#include "daemon/service/policy/config.h"

struct disk_usage {
	uint64_t used_bytes; /* by everyone's trials, as storage_disk_bytes() counts them */
	uint64_t free_bytes; /* on the state directory's file system; UINT64_MAX if it does not say */
};

/* What a trial with such a profile takes of the disk: whole blocks, and one for its record. */
uint64_t storage_disk_bytes(uint64_t profile_bytes);

/* The most disk that an account's trials may take, given what they took before the newest profile came. */
uint64_t storage_allowance(const struct config *config, struct disk_usage disk, const struct account *account,
			   uint64_t held_bytes);

/* Whether an account has room for one more trial. Lowers *profile_bytes to the largest profile that would fit. */
int storage_admit(const struct config *config, struct disk_usage disk, const struct account *account,
		  uint64_t *profile_bytes, struct failure *failure);
