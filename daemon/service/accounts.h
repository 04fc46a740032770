/* What each user is using. A subordinate uid counts towards its owner. */
#pragma once

#include <sys/types.h>

#include "daemon/service/rate.h"

struct account {
	uid_t uid;
	uint64_t connections, running_trials;
	uint64_t unread_reply_bytes, unread_profile_bytes;
	struct rate requests, refusals;
	uint64_t unlogged_refusals;
	uint64_t stored_trials, stored_bytes;
	uint64_t evicted_trials; /* removed to keep within the limits, since the daemon started */
};

struct accounts *accounts_new(void);
void accounts_free(struct accounts *accounts);

/* Reads a file in the format of subuid(5), if there is one. */
void accounts_read_subordinates(struct accounts *accounts, const char *path);

/* The account that a uid counts towards. It lives as long as the table. */
struct account *accounts_get(struct accounts *accounts, uid_t uid);

/* Takes a user's name or number. Returns 0 or -ENOENT. */
int accounts_find_uid(const char *name, uid_t *ret);
