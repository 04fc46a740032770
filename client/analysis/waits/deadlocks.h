/* Finds the deadlocks in a snapshot: cycles of threads in which each waits for a lock that the next one holds. The
 * daemon names a lock's holder only if that stayed the same over several reads, so a cycle is no accident of timing. */
#pragma once

#include "client/profile/profile.h"

struct deadlock {
	u32_vec threads;  /* indices in the profile, from the lowest tid on. The last one waits for the first */
	bool has_timeout; /* one of them waits with a timeout, after which it may give way */
};

typedef VEC(struct deadlock) deadlock_vec;

/* Fills the empty vector *ret, in the order of each deadlock's lowest tid. */
void deadlocks_find(const struct profile *profile, deadlock_vec *ret);
void deadlocks_clear(deadlock_vec *deadlocks);

/* The thread that holds what a thread waits for, or NULL. */
const struct profile_thread *deadlocks_holder(const struct profile *profile, const struct profile_thread *thread);
