/* The processes that a trial starts with, from pinning them to the last access check before sampling begins.
 *
 * To pin a process is to hold its pidfd, its /proc directory and a tripwire, which together show whether it has ended
 * or execed since access was checked. */
#pragma once

#include "daemon/sampler/events/perf_host.h"
#include "daemon/sampler/targets/inspection.h"

struct target {
	pid_t pid;
	pid_t named_pid; /* as the caller named it; 0 for a descendant, which may drop out without an error */
	int pidfd;
	struct inspection inspection; /* only its directory is open until the target is confirmed */
	int tripwire_fd;              /* an event that hangs up when the inspected thread execs or ends */
	void *tripwire_page;
	int_vec tids;               /* the threads that have events */
	size_t first_round_threads; /* how many it had when it was pinned */
	bool is_dropped;
};

typedef VEC(struct target) target_vec;

/* Pins the processes that the spec names, and checks the caller's access to each. */
int targets_pin(const struct trial_spec *spec, struct access *access, target_vec *targets, struct failure *failure);

/* Pins the children that the targets have now, and theirs. Those that the caller may not profile are left out. */
int targets_pin_descendants(const struct trial_spec *spec, struct access *access, target_vec *targets,
			    struct failure *failure);

/* Completes each target's inspection, which checks access again. Returns -EAGAIN if a process that the caller named
 * fails that, or has execed or ended since it was pinned. Such a descendant is only marked as dropped. */
int targets_confirm(struct access *access, bool with_memory, target_vec *targets, struct failure *failure);

/* Describes in *failure that the targets' threads need more descriptors than the daemon may open. Returns -EMFILE. */
int targets_fail_descriptors(const target_vec *targets, const char *more_advice, struct failure *failure);

void targets_clear(target_vec *targets);
