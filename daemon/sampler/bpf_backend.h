/* What sets the bpf backend apart from the others in backend.h. */
#pragma once

#include "daemon/sampler/backend.h"

/* Why the plan must not run on BPF here, as a clause for the user, or NULL. bpf_backend_new() refuses such a plan. */
const char *bpf_backend_obstacle(const struct event_plan *plan);
