#include "client/analysis/waits/deadlocks.h"

const struct profile_thread *deadlocks_holder(const struct profile *profile, const struct profile_thread *thread)
{
	return thread->awaited && thread->awaited_owner ? profile_thread(profile, thread->awaited_owner - 1) : NULL;
}

/* The index of the thread that a thread waits for. Call it only for one that has a holder. */
static uint32_t next(const struct profile *profile, uint32_t thread)
{
	return profile_thread(profile, thread)->awaited_owner - 1;
}

/* Each thread waits for at most one other, so a walk that comes back to its own trail has found a cycle. */
static void mark_cycles(const struct profile *profile, bool *is_in_cycle)
{
	_cleanup_free_ uint32_t *walks = xcalloc(profile->threads.count + 1, sizeof(*walks));
	for (uint32_t start = 0; start < profile->threads.count; start++) {
		uint32_t at = start;
		for (; walks[at] == 0 && deadlocks_holder(profile, profile_thread(profile, at)); at = next(profile, at))
			walks[at] = start + 1;
		for (; walks[at] == start + 1 && !is_in_cycle[at]; at = next(profile, at))
			is_in_cycle[at] = true;
	}
}

void deadlocks_find(const struct profile *profile, deadlock_vec *ret)
{
	_cleanup_free_ bool *is_in_cycle = xcalloc(profile->threads.count + 1, sizeof(*is_in_cycle));
	mark_cycles(profile, is_in_cycle);

	/* The tid is in the upper half of each entry and the index in the lower, so that sorting orders them by tid. */
	_cleanup_vec_ u64_vec by_tid = { 0 };
	for (uint32_t i = 0; i < profile->threads.count; i++)
		if (is_in_cycle[i])
			vec_add(&by_tid, (uint64_t)profile_thread(profile, i)->tid << 32 | i);
	vec_sort(&by_tid, compare_u64);

	vec_foreach(entry, &by_tid) {
		struct deadlock deadlock = { 0 };
		for (uint32_t at = (uint32_t)*entry; is_in_cycle[at]; at = next(profile, at)) {
			const char *state = profile_thread(profile, at)->java_state;
			is_in_cycle[at] = false;
			deadlock.has_timeout |= state && streq(state, "TIMED_WAITING");
			vec_add(&deadlock.threads, at);
		}
		if (deadlock.threads.count > 0)
			vec_add(ret, deadlock);
	}
}

void deadlocks_clear(deadlock_vec *deadlocks)
{
	vec_foreach(deadlock, deadlocks)
		vec_free(&deadlock->threads);
	vec_free(deadlocks);
}
