/* The events that a trial has opened on its targets' threads. */
#pragma once

#include "daemon/sampler/targets/targets.h"
#include "daemon/sampler/targets/tracker.h"

struct event_set;

struct event_set *event_set_new(const struct trial_spec *spec, const struct event_plan *plan, struct backend *backend,
				struct tracker *tracker);
void event_set_free(struct event_set *set);

/* Opens events on the threads that have none yet. Threads keep being born meanwhile, so call it until it returns 0,
 * the number of threads that it found, or MAX_ATTACH_ROUNDS times. */
int event_set_attach_round(struct event_set *set, target_vec *targets, struct failure *failure);

/* A snapshot opens events only on the threads that it finds running, in the same order: open, check, enable. */
void event_set_sample_thread(struct event_set *set, struct tree *tree, pid_t pid, pid_t tid);

/* Whether a thread is one of those that the trial is about. */
bool event_set_wants(const struct event_set *set, pid_t tid);

/* Whether a thread can have two events for one counter. */
bool event_set_may_overlap(const struct event_set *set);

void event_set_close_dropped(struct event_set *set, const target_vec *targets);

/* These switch the events that sample. Those of a trial that waits for an exec are enabled by the kernel. */
void event_set_enable(struct event_set *set);
void event_set_disable(struct event_set *set);

/* How often an event has occurred, by the kernel's count, whether sampled or not. It reads every descriptor, but
 * for those of the threads that `threads`, unless NULL, knows to have been idle. */
uint64_t event_set_total(const struct event_set *set, unsigned event, const struct threads *threads);

/* The part of the threads' time on a CPU for which an event had a hardware counter. */
double event_set_counted_share(const struct event_set *set, unsigned event);
