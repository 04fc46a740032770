/* Compares how often the wall event found a thread running with the scheduler's own account, in
 * /proc/PID/task/TID/schedstat.
 *
 * Random ticks are unbiased only if they are on time. A sampler that has to wait for a CPU may get one just when the
 * thread goes to sleep, and nothing in the samples would show it. */
#pragma once

#include <sys/types.h>

#include "common/base.h"

/* The check of one thread. A zeroed struct is a check that has not begun. */
struct running_check {
	uint64_t start_ns, start_runnable_ns;
	double all_ns, running_ns, sum_of_squares; /* of the ticks' weights since then */
};

struct running_shares {
	double sampled, counted;
};

/* The time that a thread has spent on a CPU or waiting for one, or 0 if the kernel does not tell. */
uint64_t running_check_read(pid_t pid, pid_t tid);

void running_check_note(struct running_check *check, bool is_running, uint64_t weight_ns);

/* Whether the thread has run for at least weight_ns more than its ticks say. The opposite cannot be told so finely: the
 * scheduler's count leaves out interrupts, time stolen by a hypervisor, and a wait for a CPU that is still going on. */
bool running_check_is_behind(const struct running_check *check, uint64_t runnable_ns, uint64_t weight_ns);

/* Takes a value from running_check_read(); the first one begins the check. Returns true, with both shares, if the
 * sampled and the counted share differ by more than chance explains. */
bool running_check_fails(struct running_check *check, uint64_t now_ns, uint64_t runnable_ns,
			 struct running_shares *ret);
