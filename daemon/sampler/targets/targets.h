/* The processes that a trial starts with, from pinning them to the last check before sampling begins. */
#pragma once

#include "daemon/sampler/events/perf_host.h"
#include "daemon/sampler/targets/inspection.h"

struct target {
	pid_t pid;
	pid_t named_pid; /* as the caller named it; 0 for a descendant, which may drop out without an error */
	int pidfd;
	struct inspection inspection; /* only its directory is open until the target is confirmed */
	int tripwire_fd;              /* hangs up when the thread of that directory execs or ends */
	void *tripwire_page;
	int_vec tids;               /* the threads that have events */
	size_t first_round_threads; /* how many it had when it was pinned */
	bool is_dropped;
};

typedef VEC(struct target) target_vec;

/* Pins the processes of an order, and checks the caller's access to each. */
int targets_pin(const struct trial_spec *spec, struct access *access, target_vec *targets, struct failure *failure);

/* Pins the children that the targets have now, and theirs. Those that the caller may not profile are left out. */
int targets_pin_descendants(const struct trial_spec *spec, struct access *access, target_vec *targets,
			    struct failure *failure);

/* Opens what the resolver needs and checks again. Returns -EAGAIN if a named process has changed since it was pinned;
 * marks a descendant that has as dropped. */
int targets_confirm(struct access *access, bool with_memory, target_vec *targets, struct failure *failure);

/* Describes running out of descriptors, with so many processes and threads. */
int targets_fail_descriptors(const target_vec *targets, const char *more_advice, struct failure *failure);

void targets_clear(target_vec *targets);
