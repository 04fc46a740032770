/* Gets the kernel's sideband records, of forks, execs, exits, names and mappings, to the tree. They come from dummy
 * events, which count nothing, and have rings of their own, so that a flood of samples cannot cost a record.
 *
 * Root opens one event for each CPU, whatever the number of threads, and the tree drops the records of other processes.
 * Where the kernel allows no event on a whole CPU, each thread gets one for each CPU. The records are the same. */
#pragma once

#include "daemon/sampler/events/backend.h"
#include "daemon/sampler/targets/tree.h"

#define MIN_TRACKER_RING_BYTES (16 * KIB)

struct tracker;

/* Starts collecting sideband records. Returns -ENOMEM if rings of this size cannot be locked in memory. */
int tracker_new(const struct perf_host *host, size_t ring_bytes, struct tree *tree, struct tracker **ret);
void tracker_free(struct tracker *tracker);

/* Opens a thread's sideband events and adds their descriptors to `events`. It does nothing if whole CPUs are
 * watched. */
int tracker_attach(struct tracker *tracker, pid_t tid, opened_event_vec *events);

int tracker_wake_fd(const struct tracker *tracker);
size_t tracker_ring_bytes(const struct tracker *tracker);

/* Call this before handing over new samples. It follows CPUs that have come online, and tells the tree that their
 * first records were lost. Returns the number of a CPU that cannot be followed, because it was not even plugged in at
 * the start, or -1. */
int tracker_follow_cpus(struct tracker *tracker);

/* How often tracker_follow_cpus() has found that a CPU has come online. */
unsigned tracker_cpu_arrivals(const struct tracker *tracker);

/* For a system-wide trial, which must know what has happened since a sample. It lives as long as the tracker. */
struct look_ahead tracker_look_ahead(struct tracker *tracker);

/* Passes every sideband record up to until_ns to the tree. */
void tracker_drain(struct tracker *tracker, uint64_t until_ns);
