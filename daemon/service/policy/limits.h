/* The values of hotasmd.conf, as plain structs. Every field is a uint64_t, so that the table in settings.c can
 * address it by its offset. hotasmd.conf(5) explains each. */
#pragma once

#include "daemon/messages.h"

/* The settings that a [user] section can override. */
struct user_limits {
	struct trial_limits trial;
	uint64_t events, connections, requests_per_second, running_trials, threads, memory_bytes;
	uint64_t storage_bytes, stored_trials, storage_age_ns;
	uint64_t keep_trial_ns; /* takes the place of trial.trial_ns for a trial with --keep */
};

#define ANY_GROUP UINT32_MAX

struct machine_limits {
	uint64_t request_bytes, running_trials, memory_bytes, samples_per_second, storage_bytes;
	uint64_t group; /* the gid that alone may connect, or ANY_GROUP */
};
