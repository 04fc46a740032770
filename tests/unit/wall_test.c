/* The wall event's ticks, on a made-up clock. */
#include "tests/unit/test.h"

#include "common/bounds.h"
#include "daemon/sampler/collectors/running_check.h"
#include "daemon/sampler/collectors/ticker.h"

#define INTERVAL_NS (20 * NS_PER_MS)
#define TICKS 10000

TEST(ticks_find_a_periodic_thread_at_work_for_its_share_whatever_its_period)
{
	static const uint64_t periods_ns[] = { INTERVAL_NS / 20, INTERVAL_NS / 3, INTERVAL_NS / 2, INTERVAL_NS,
					       2 * INTERVAL_NS };
	for (size_t i = 0; i < ARRAY_SIZE(periods_ns); i++) {
		struct ticker ticker = { .random = { 1, 2, (unsigned short)i } };
		uint64_t working = 0;
		for (uint64_t tick = 0, time_ns = NS_PER_S; tick < TICKS; tick++, time_ns = ticker.due_ns) {
			assert_int_equal(ticker_take(&ticker, time_ns, INTERVAL_NS), INTERVAL_NS);
			working += time_ns % periods_ns[i] < periods_ns[i] / 4;
		}
		/* Four standard deviations. */
		assert_in_range(working, TICKS / 4 - 175, TICKS / 4 + 175);
	}
}

TEST(late_ticks_stand_for_the_time_that_has_passed)
{
	struct ticker ticker = { 0 };
	uint64_t time_ns = NS_PER_S, weight_ns = 0;
	for (int tick = 0; tick < TICKS; tick++) {
		time_ns = MAX(time_ns, ticker.due_ns) + (tick ? test_random(5 * INTERVAL_NS) : 0);
		weight_ns += ticker_take(&ticker, time_ns, INTERVAL_NS);
		assert_in_range(NS_PER_S + weight_ns, time_ns - INTERVAL_NS, time_ns + INTERVAL_NS);
	}
}

/* 300 ticks of a thread that runs a quarter of the time, each of which finds it running with this chance. */
static bool check_fails(unsigned percent, struct running_shares *ret)
{
	struct running_check check = { 0 };
	assert_false(running_check_fails(&check, NS_PER_S, 7 * NS_PER_S, ret));
	for (int tick = 0; tick < 300; tick++)
		running_check_note(&check, test_random(100) < percent, INTERVAL_NS);
	return running_check_fails(&check, NS_PER_S + 300 * INTERVAL_NS, 7 * NS_PER_S + 75 * INTERVAL_NS, ret);
}

TEST(a_running_share_that_differs_from_the_scheduler_s_is_caught_and_chance_is_not)
{
	struct running_shares shares;
	for (int round = 0; round < 1000; round++)
		assert_false(check_fails(25, &shares));
	assert_true(check_fails(55, &shares) && shares.counted == 0.25 && shares.sampled > 0.4);
	assert_true(check_fails(4, &shares));
	assert_true(running_check_read(getpid(), getpid()) > 0);
}

TEST(late_ticks_that_always_miss_a_running_thread_are_made_up_for_by_the_scheduler_s_count)
{
	struct running_check check = { 0 };
	struct running_shares shares;
	uint64_t runnable_ns = 7 * NS_PER_S, running_ticks = 0;
	assert_false(running_check_is_behind(&check, runnable_ns, INTERVAL_NS));
	running_check_fails(&check, NS_PER_S, runnable_ns, &shares);
	for (int tick = 0; tick < 400; tick++) {
		runnable_ns += INTERVAL_NS / 4;
		bool is_running = running_check_is_behind(&check, runnable_ns, INTERVAL_NS);
		running_check_note(&check, is_running, INTERVAL_NS);
		running_ticks += is_running;
	}
	assert_int_equal(running_ticks, 100);
	assert_false(running_check_is_behind(&check, 0, INTERVAL_NS));
}
