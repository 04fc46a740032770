/* The parts of the sampling program that only a PMU or a flood of events would reach. */
#include <linux/bpf.h>

#include "tests/unit/test.h"

#include "common/bounds.h"

struct contended_ring {
	__u64 size, used;
	int locked_for, tries;
};

static void *bpf_ringbuf_reserve(struct contended_ring *ring, __u64 size, __u64 flags)
{
	ring->tries++;
	return ring->tries > ring->locked_for && ring->used + size < ring->size ? ring : NULL;
}

static long bpf_ringbuf_output(struct contended_ring *ring, void *record, __u64 size, __u64 flags)
{
	return bpf_ringbuf_reserve(ring, size, flags) ? 0 : -EAGAIN;
}

static __u64 bpf_ringbuf_query(const struct contended_ring *ring, __u64 what)
{
	return what == BPF_RB_RING_SIZE ? ring->size : ring->used;
}

#include "bpf/pace.h"
#include "bpf/ring.h"

TEST(a_reservation_is_tried_again_while_the_ring_is_locked_but_not_while_it_is_full)
{
	struct contended_ring busy = { 4096, 0, 3, 0 }, full = { 4096, 4090, 0, 0 }, stuck = { 4096, 0, 1000, 0 };
	assert_non_null(ring_reserve(&busy, 48));
	assert_true(!ring_reserve(&full, 48) && full.tries == 1);
	assert_true(!ring_reserve(&stuck, 48) && stuck.tries == RESERVE_TRIES);
	busy.tries = 0;
	assert_true(ring_output(&busy, NULL, 48) && !ring_output(&stuck, NULL, 48));
}

TEST(paced_events_keep_their_weight_at_about_the_frequency)
{
	struct pace pace = { 0 };
	uint64_t time_ns = NS_PER_S, samples = 0, weight = 0;
	for (int i = 0; i < 4000000; i++, time_ns += NS_PER_US) {
		uint64_t ratio = pace_ratio(&pace, time_ns, NS_PER_MS);
		if (test_random(ratio) == 0) {
			samples++;
			weight += ratio;
		}
	}
	/* Four standard deviations of 4,000 samples are 6%, and the first window adds about 110. */
	assert_in_range(samples, 3750, 4400);
	assert_in_range(weight, 3750000, 4250000);

	time_ns += NS_PER_S;
	for (int i = 0; i < 100; i++, time_ns += 10 * NS_PER_MS)
		assert_int_equal(pace_ratio(&pace, time_ns, NS_PER_MS), 1);
}
