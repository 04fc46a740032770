/* A rate limiter, by the generic cell rate algorithm, which is a token bucket kept as one time. It allows a number
 * of events a second on average, and a burst of MAX_BURST_NS worth of them. All zeroes is an unused limiter. */
#pragma once

#include "common/base.h"
#include "common/bounds.h"

struct rate {
	uint64_t refilled_ns; /* when the bucket will be full again */
};

static inline bool rate_has_room(const struct rate *rate, uint64_t now)
{
	return rate->refilled_ns < now + MAX_BURST_NS;
}

static inline void rate_charge(struct rate *rate, uint64_t now, uint64_t count, uint64_t per_second)
{
	rate->refilled_ns = MAX(rate->refilled_ns, now) + count * NS_PER_S / per_second;
}
