/* Readings of the clocks, in nanoseconds. */
#pragma once

#include <stdint.h>
#include <time.h>

#include "common/bounds.h"

static inline uint64_t timespec_ns(struct timespec time)
{
	return (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_nsec;
}

static inline uint64_t clock_ns(clockid_t clock)
{
	struct timespec time;
	clock_gettime(clock, &time);
	return timespec_ns(time);
}

/* The clock of samples, records and deadlines. */
static inline uint64_t now_ns(void)
{
	return clock_ns(CLOCK_MONOTONIC);
}

/* Turns a reading of another clock into one of now_ns(), or 0 if it lies before that clock's start. */
static inline uint64_t clock_to_monotonic(clockid_t clock, uint64_t time_ns)
{
	uint64_t ahead_ns = clock_ns(clock) - now_ns();
	return (int64_t)(time_ns - ahead_ns) > 0 ? time_ns - ahead_ns : 0;
}

/* The timeout that makes poll() return no earlier than deadline_ns. */
static inline int timeout_ms(uint64_t deadline_ns)
{
	uint64_t now = now_ns();
	uint64_t left_ms = deadline_ns > now ? (deadline_ns - now - 1) / NS_PER_MS + 1 : 0;
	return left_ms > INT32_MAX ? INT32_MAX : (int)left_ms;
}
