/* Records one trial: attaches to its targets, drains the backend into the trial's collector, queues the samples that
 * the collector emits for the resolvers, and decides when the trial is over. */
#pragma once

#include <poll.h>

#include "daemon/sampler/drain_schedule.h"
#include "daemon/sampler/resolvers/resolvers.h"
#include "daemon/sampler/timeline.h"
#include "daemon/sampler/window.h"

#define RECORDER_WAKE_FDS 3

struct recorder;

/* Returns once sampling is on, with the first records queued and the settings in *status. On failure, status->detail
 * says why. The spec and the resolvers must outlive the recorder. */
int recorder_start(const struct trial_spec *spec, struct resolvers *resolvers, struct status_message *status,
		   struct recorder **ret);
void recorder_free(struct recorder *recorder);

/* The descriptors that become readable when a process has exited or a ring needs draining. */
void recorder_wake_fds(const struct recorder *recorder, struct pollfd ret[RECORDER_WAKE_FDS]);

/* When recorder_drain() must next be called, at the latest. */
uint64_t recorder_deadline_ns(const struct recorder *recorder);

/* Queues what has been sampled. Returns why the trial is over, with details in *detail, or END_RUNNING. */
enum trial_end recorder_drain(struct recorder *recorder, const struct pollfd woken[RECORDER_WAKE_FDS],
			      struct failure *detail);

/* Pauses or resumes the trial, or begins a phase, and returns once that holds. Fails if the trial has MAX_MARKS. */
int recorder_switch(struct recorder *recorder, bool is_paused, const char *phase, struct failure *failure);

/* Returns the trial's time and totals, and tells the resolvers the CPU time of the threads that have been sampled, or
 * if is_last of all. */
struct cut recorder_measure(struct recorder *recorder, bool is_last);

/* The same, but first it ends the epoch in every resolver, after the samples so far. */
struct cut recorder_seal(struct recorder *recorder);

/* Disables the events, and queues the samples that are still in the rings or pending in the collector. */
void recorder_stop(struct recorder *recorder);

/* Queues the warnings, and returns the request for a profile of the time between a cut and the latest measurement. */
struct checkpoint_record recorder_prepare_profile(struct recorder *recorder, const struct cut *since,
						  const struct cut *until);

/* As tree_take_plan(). */
void recorder_take_plan(struct recorder *recorder, const struct resolver_process *sender,
			const struct plan_message *message);

/* Sets the trial's share of the machine's limit "samples-per-second". */
void recorder_allow(struct recorder *recorder, uint64_t samples_per_second);

struct task_activity recorder_activity(const struct recorder *recorder);

/* Whether the trial ends as soon as its collector has what it needs, so that a request to stop should wait for that. */
bool recorder_ends_by_itself(const struct recorder *recorder);

/* Fills in RESOURCE_THREADS, RESOURCE_SAMPLES, and as RESOURCE_MEMORY the size of the rings. */
void recorder_usage(const struct recorder *recorder, uint64_t ret[RESOURCE_COUNT]);

uint64_t recorder_samples(const struct recorder *recorder);
const struct timeline *recorder_timeline(const struct recorder *recorder);
