/* What a trial of the whole machine or of a cgroup does in place of following a tree of processes. Its events belong to
 * CPUs, so any process can turn up in a sample. It follows a process from its first sample until it has had none for a
 * minute, and so costs what the busy processes do, however many others there are. */
#pragma once

#include "daemon/sampler/events/backend.h"
#include "daemon/sampler/targets/system_wide/cgroups.h"
#include "daemon/sampler/targets/system_wide/first_sample.h"

struct system_wide {
	struct history *history;
	struct cgroups *cgroups;
	struct look_ahead look_ahead;
	uint64_t swept_ns, sweep_before_ns; /* the times of the last two sweeps */
	bool has_lost_cgroup;               /* the trial's cgroup has been removed */
};

/* Finds the trial's cgroup, and gives the first resolver to the caller, so that kernel threads and warnings have one.
 */
int system_wide_new(const struct trial_spec *spec, struct resolvers *resolvers, struct system_wide **ret,
		    struct failure *failure);
void system_wide_free(struct system_wide *wide);

/* Whether a sample belongs to the trial. A cgroup's events are also on for a moment of each context switch to one of
 * its members, and of each move out of it, when the task on the CPU is not one. */
bool system_wide_wants(struct system_wide *wide, const struct sample *sample);

/* Notes that a process has a sample, and tells its resolver in which cgroup, if that is news. */
void system_wide_note_sample(struct system_wide *wide, struct followed *process, const struct sample *sample);

/* Call this after each drain. If it returns true, pass each living process to system_wide_review(). */
bool system_wide_sweep(struct system_wide *wide, uint64_t drained_ns);

/* Marks a process as stale if it has changed its uid or root directory, of which there is no sideband record. Returns
 * false if it is no longer worth following, as one of so many. */
bool system_wide_review(const struct system_wide *wide, struct followed *process, size_t process_count);

/* Call this just before followed_end(). */
void system_wide_note_end(struct system_wide *wide, const struct followed *process);
