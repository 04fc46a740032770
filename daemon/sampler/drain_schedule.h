/* Decides how often the rings are drained, if they do not fill sooner.
 *
 * A drain costs as much as dozens of samples do, since the sampler and the resolver both start with cold caches. But
 * JIT code must be read before it is freed, and a new task before it ends, and neither gives a warning. A surprise
 * costs what one drain would have read, so the interval grows only as far as it stays a small share of the trial. */
#pragma once

#include "common/base.h"

/* What the trial's tasks have done so far. */
struct task_activity {
	uint64_t births;      /* of threads and processes */
	uint64_t job_changes; /* forks, execs and exits of processes */
	bool expects_jobs;    /* new programs are likely, whose command lines must be copied before they end */
	/* 0 unless the trial is system-wide. That may be always on at a low rate, and so waits for several samples. */
	uint64_t samples_per_second;
	uint64_t samples;
};

struct drain_schedule {
	uint64_t begin_ns, quick_until_ns;
	struct task_activity activity; /* at the last drain */
	uint64_t last_birth_ns, last_job_ns;
	uint64_t delivered_ns, delivered_records; /* at the last drain that was not held back */
};

void drain_schedule_init(struct drain_schedule *schedule, uint64_t now_ns);

/* Call this at each SIGNAL_NEW_CODE. */
void drain_schedule_hurry(struct drain_schedule *schedule, uint64_t now_ns);

/* Call this after each drain. Returns the time until the next. */
uint64_t drain_schedule_next(struct drain_schedule *schedule, uint64_t now_ns, struct task_activity activity);

/* Call this after each drain_schedule_next(). A drain that was only for new jobs need not wake the resolvers, so its
 * records may wait for the next, if they are few. */
bool drain_schedule_may_hold_back(struct drain_schedule *schedule, uint64_t now_ns);
