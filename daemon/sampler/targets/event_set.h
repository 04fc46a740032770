/* The perf events that a trial has opened on its targets' threads. Threads that are born later inherit them, and need
 * no descriptors of their own. A system-wide trial has events on CPUs instead, and each CPU counts as one thread. */
#pragma once

#include "daemon/sampler/targets/targets.h"
#include "daemon/sampler/targets/tracker.h"

struct event_set;

struct event_set *event_set_new(const struct trial_spec *spec, const struct event_plan *plan, struct backend *backend,
				struct tracker *tracker);
void event_set_free(struct event_set *set);

/* Opens events on the threads that it has not seen yet, and returns how many it found. Threads keep being born
 * meanwhile, so call it until it returns 0, but at most MAX_ATTACH_ROUNDS times. */
int event_set_attach_round(struct event_set *set, target_vec *targets, struct failure *failure);

/* For a system-wide trial: opens the events on each CPU that is online, in place of any earlier ones, and enabled if
 * those were. cgroup_fd may be -1. */
int event_set_attach_cpus(struct event_set *set, int cgroup_fd);

/* How many rounds have reached every thread that they listed. A thread that ends before its turn may have started
 * another, which then has no events. */
unsigned event_set_complete_rounds(const struct event_set *set);

/* Starts sampling one thread, for a plan that does not open its events up front. As at the start of a trial, the events
 * are opened, access is checked, and only then are they enabled. */
void event_set_sample_thread(struct event_set *set, struct tree *tree, pid_t pid, pid_t tid);

/* Whether a thread is to be sampled: any thread is, unless the caller chose some with --tid. */
bool event_set_wants(const struct event_set *set, pid_t tid);

/* Whether a thread may have both inherited an event and been given its own, which takes a second round. See
 * duplicates.h. */
bool event_set_may_overlap(const struct event_set *set);

void event_set_close_dropped(struct event_set *set, const target_vec *targets);

/* Whether it is the kernel that enables a trial's events (enable_on_exec). */
static inline bool event_set_waits_for_exec(const struct trial_spec *spec)
{
	return spec->from_exec && !spec->is_paused;
}

/* Enable and disable the sampling events, but not the sideband events. */
void event_set_enable(struct event_set *set);
void event_set_disable(struct event_set *set);

/* How often an event has occurred by the kernel's count, whether sampled or not. It takes a read() of each descriptor.
 * If `threads` is not NULL, the threads that it knows to have been idle are skipped. */
uint64_t event_set_total(const struct event_set *set, unsigned event, const struct threads *threads);

/* The part of the threads' time on a CPU for which an event had a hardware counter. */
double event_set_counted_share(const struct event_set *set, unsigned event);
