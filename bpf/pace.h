/* Downsamples a software event, such as page-faults, to about a frequency without skewing its shares.
 *
 * The kernel's frequency mode starts each thread at a period of 1, raises it steeply, and credits a sample with the
 * period that is yet to come, so short-lived threads get far too much weight. Here every event is seen, and one in N is
 * kept at random with the weight N. This downsampling ratio depends only on earlier events, so each event's expected
 * weight is exactly 1. */
#pragma once

#include <linux/types.h>

#define PACE_SAMPLES_PER_WINDOW 16

/* The events of one CPU. */
struct pace {
	__u64 window_start_ns;
	__u64 seen, seen_before; /* in this window, and in the one before it */
};

/* Counts an event, and returns the downsampling ratio for it. A window lasts PACE_SAMPLES_PER_WINDOW times the interval
 * between samples. */
static inline __attribute__((always_inline)) __u64 pace_ratio(struct pace *pace, __u64 time_ns, __u64 interval_ns)
{
	__u64 windows = (time_ns - pace->window_start_ns) / (PACE_SAMPLES_PER_WINDOW * interval_ns);
	if (windows > 0) {
		/* Halve the count for each idle window, so that the next burst does not start at a ratio of 1 again. */
		pace->seen_before = windows < 64 ? pace->seen >> (windows - 1) : 0;
		pace->seen = 0;
		pace->window_start_ns = time_ns;
	}
	__u64 expected = pace->seen > pace->seen_before ? pace->seen : pace->seen_before;
	pace->seen++;
	return expected / PACE_SAMPLES_PER_WINDOW + 1;
}
