/* The kernel's limit on the rate of samples, kernel.perf_event_max_sample_rate.
 *
 * The kernel enforces it for each timer tick: at the sample that reaches a tick's share of the limit, it stops the
 * event until the next tick, and what happens meanwhile is in no sample. So a rate is safe only well below the limit.
 */
#pragma once

#include "daemon/messages.h"

#define THROTTLE_SLOTS 256

struct throttle_limit {
	uint64_t max_hz, tick_ns;
};

/* The highest frequency that is not throttled. If the limit allows only one sample a tick, every frequency is
 * throttled, and this returns a quarter of the limit. */
uint64_t throttle_safe_hz(struct throttle_limit limit);

/* Whether samples at this frequency can be throttled. */
bool throttle_can_hit(struct throttle_limit limit, uint64_t frequency_hz);

/* Infers throttling from the times of samples, for a backend that gets no PERF_RECORD_THROTTLE. A zeroed struct is
 * ready for use. Threads may share a slot, which can hide throttling but not invent it. */
struct throttle_watch {
	struct {
		pid_t tid;
		unsigned event_id;
		uint64_t start_ns, samples;
	} slots[THROTTLE_SLOTS];
};

/* Counts a sample of one of a thread's events, and returns true if the event has just used up a tick's share. */
bool throttle_watch_note(struct throttle_watch *watch, struct throttle_limit limit, pid_t tid, unsigned event_id,
			 uint64_t time_ns);
