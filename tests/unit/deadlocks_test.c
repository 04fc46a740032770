/* Cycles of waiting threads in made-up snapshots. */
#include "tests/unit/test.h"

#include "client/analysis/waits/deadlocks.h"

#define THREADS 12

static bool waits_for_itself(const struct profile *profile, const struct profile_thread *thread)
{
	const struct profile_thread *holder = deadlocks_holder(profile, thread);
	for (int i = 0; holder && holder != thread && i < THREADS; i++)
		holder = deadlocks_holder(profile, holder);
	return holder == thread;
}

static void check_deadlock(const struct profile *profile, const struct deadlock *deadlock, int *times_listed)
{
	const u32_vec *cycle = &deadlock->threads;
	bool has_timeout = false;
	for (size_t i = 0; i < cycle->count; i++) {
		const struct profile_thread *thread = profile_thread(profile, cycle->items[i]);
		assert_int_equal(thread->awaited_owner - 1, cycle->items[(i + 1) % cycle->count]);
		assert_true(thread->tid >= profile_thread(profile, cycle->items[0])->tid);
		has_timeout |= streq(thread->java_state, "TIMED_WAITING");
		times_listed[cycle->items[i]]++;
	}
	assert_int_equal(deadlock->has_timeout, has_timeout);
}

TEST(deadlocks_hold_each_thread_that_waits_for_itself_once_and_no_other)
{
	size_t found = 0;
	for (int round = 0; round < 500; round++) {
		struct profile_thread threads[THREADS];
		for (size_t i = 0; i < THREADS; i++)
			threads[i] =
				(struct profile_thread){ .tid = (uint32_t)test_random(1000),
							 .java_state = test_random(4) ? "BLOCKED" : "TIMED_WAITING",
							 .awaited = test_random(8) ? "blocked on a lock" : NULL,
							 .awaited_owner = (uint32_t)test_random(THREADS + 1) };
		struct profile profile = { .threads = { .items = threads, .count = THREADS } };
		_cleanup_(deadlocks_clear) deadlock_vec deadlocks = { 0 };
		deadlocks_find(&profile, &deadlocks);
		int times_listed[THREADS] = { 0 };
		vec_foreach(deadlock, &deadlocks)
			check_deadlock(&profile, deadlock, times_listed);
		for (size_t i = 0; i < THREADS; i++)
			assert_int_equal(times_listed[i], waits_for_itself(&profile, &threads[i]));
		found += deadlocks.count;
	}
	assert_true(found > 100);
}
