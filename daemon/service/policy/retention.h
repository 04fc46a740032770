/* The rules for how long ended trials are kept. trials/eviction.c removes the trials that break them. */
#pragma once

#include "daemon/service/policy/accounts.h"
#include "daemon/service/policy/limits.h"

/* Whether an account with so many trials must lose its oldest. Its only trial is spared, and goes by age alone. */
static inline bool retention_is_over_quota(const struct user_limits *limits, const struct account *account,
					   size_t trial_count, uint64_t max_disk_bytes)
{
	if (trial_count <= 1)
		return false;
	return trial_count > limits->stored_trials || account->stored_bytes > limits->storage_bytes ||
	       account->disk_bytes > max_disk_bytes;
}

/* Returns the Unix time at which a trial passes the limit "storage-age". */
static inline uint64_t retention_expiry_ns(const struct user_limits *limits, uint64_t ended_unix_ns)
{
	return ended_unix_ns + limits->storage_age_ns;
}
