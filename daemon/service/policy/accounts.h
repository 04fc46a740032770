/* An account holds what one user is using, which the quotas are checked against. A user's subordinate uids
 * (subuid(5), as in a rootless container) count towards that user's account, so that they bring no extra quota. */
#pragma once

#include <sys/types.h>

#include "common/cursor.h"
#include "daemon/service/policy/rate.h"

struct account {
	uid_t uid;
	uint64_t connections, running_trials;
	uint64_t unread_reply_bytes, unread_profile_bytes;
	struct rate requests, refusals;
	uint64_t unlogged_refusals;
	uint64_t stored_bytes;       /* the size of its trials' profiles */
	uint64_t disk_bytes;         /* what its trials' files take of the disk; see storage.h */
	uint64_t allowed_disk_bytes; /* storage_allowance() as of its latest profile */
	uint64_t next_expiry_ns;     /* none of its trials expires before this Unix time; 0 if none has ended */
	uint64_t evicted_trials;     /* removed to keep within the limits, since the daemon started */
};

typedef VEC(struct account *) account_vec;

struct accounts *accounts_new(void);
void accounts_free(struct accounts *accounts);

/* Replaces the subordinate ranges with those in a file in the format of subuid(5). A missing file has none. */
void accounts_read_subordinates(struct accounts *accounts, const char *path);
void accounts_parse_subordinates(struct accounts *accounts, struct cursor input);

/* Returns the accounts that accounts_get() has made so far. */
const account_vec *accounts_all(const struct accounts *accounts);

/* Returns the account that a uid counts towards, which is made on first use and lives until accounts_free(). */
struct account *accounts_get(struct accounts *accounts, uid_t uid);

/* Turns a user's name or decimal uid into a uid. Returns 0, or -ENOENT if there is no such user. */
int accounts_find_uid(const char *name, uid_t *ret);
