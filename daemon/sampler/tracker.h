/* Follows forks, execs, mappings and exits through events that count nothing, one for each thread and CPU. They have
 * rings of their own, so that a flood of samples cannot cost a record. */
#pragma once

#include "daemon/sampler/backend.h"
#include "daemon/sampler/tree.h"

struct tracker;

int tracker_new(const struct event_plan *plan, struct tree *tree, struct threads *threads, struct tracker **ret);
void tracker_free(struct tracker *tracker);

/* Opens the events on a thread, disabled, and adds the descriptors to `events`. */
int tracker_attach(struct tracker *tracker, pid_t tid, bool from_exec, opened_event_vec *events);

int tracker_wake_fd(const struct tracker *tracker);
size_t tracker_ring_bytes(const struct tracker *tracker);

/* Passes every record up to until_ns to the tree. */
void tracker_drain(struct tracker *tracker, uint64_t until_ns);

/* Whether records have ever been lost. */
bool tracker_has_lost(const struct tracker *tracker);
