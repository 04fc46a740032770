/* Allows so much a second on average, and a few seconds' worth at once. All zeroes is a rate with nothing used. */
#pragma once

#include "common/base.h"
#include "common/bounds.h"

struct rate {
	uint64_t paid_off_ns; /* when all that was charged so far will have been allowed */
};

static inline bool rate_has_room(const struct rate *rate, uint64_t now)
{
	return rate->paid_off_ns < now + MAX_BURST_NS;
}

static inline void rate_charge(struct rate *rate, uint64_t now, uint64_t count, uint64_t per_second)
{
	rate->paid_off_ns = MAX(rate->paid_off_ns, now) + count * NS_PER_S / per_second;
}
