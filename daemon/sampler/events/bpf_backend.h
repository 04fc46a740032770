/* The parts of the bpf backend that backend.h does not cover. */
#pragma once

#include "daemon/sampler/events/backend.h"

/* Why the plan must not run on BPF here, as a clause for the user, or NULL. bpf_backend_new() refuses such a plan. */
const char *bpf_backend_obstacle(const struct event_plan *plan);

/* What a counter is opened with, for the BPF program to see each of its samples. */
struct perf_event_attr bpf_backend_attr(const struct event_plan *plan, const struct counter *counter);
