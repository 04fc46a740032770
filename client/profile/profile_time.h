/* A profile's time: its epochs and phases. The client knows only one clock, the running time. That starts at the end of
 * the trial's delay, and stands still during a pause. A flight recorder's profile begins later than 0. */
#pragma once

#include "common/base.h"
#include "proto/profile.pb-c.h"

/* The samples before a trial's first mark are in this phase, whose name is "". */
#define PHASE_NONE 0

struct profile_epoch {
	uint64_t start_ns, end_ns;
	uint64_t paused_ns; /* of all the trial's pauses before its start */
	uint32_t phase;
};

struct profile_time {
	uint64_t start_ns, end_ns;
	uint64_t first_bucket_ns; /* where bucket 0 begins: at start_ns, or less than a bucket before it */
	uint64_t paused_ns;       /* of all the trial's pauses */
	uint64_t origin_unix_ns;  /* time 0 on the wall clock */

	VEC(struct profile_epoch) epochs; /* at least one. They follow each other from start_ns to end_ns */
	u32_vec phase_names;              /* string ids, in the order in which the phases first began */
};

/* The messages must have been checked. */
void profile_time_read(const Hotasm__Trial *trial, const Hotasm__Profile *data, struct profile_time *ret);
void profile_time_clear(struct profile_time *time);

/* The wall clock at a running time. Where there was a pause, that is at the pause's end, or else at its start. */
uint64_t profile_time_unix_ns(const struct profile_time *time, uint64_t running_ns, bool is_after_pause);

static inline bool profile_time_has_phases(const struct profile_time *time)
{
	return time->phase_names.count > 1;
}

/* Whether the trial has dropped its earlier samples, as one with --keep does. */
static inline bool profile_time_lacks_start(const struct profile_time *time)
{
	return time->start_ns > 0;
}
