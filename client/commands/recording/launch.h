/* Launches the command of "hotasmctl run" in two steps. The child is forked first and waits, so that a trial can
 * attach to its pid before it calls exec. */
#pragma once

#include <sys/types.h>

#include "common/base.h"

struct launch {
	pid_t pid;
	int release_fd, error_fd;
};

int launch_prepare(struct launch *launch, char *const *argv);

/* Makes the waiting child exit without running the command. */
void launch_abandon(struct launch *launch);

/* Lets the child exec, forwards the signals that other processes send to hotasmctl, and waits for its exit. Returns
 * its status as a shell would give it, or a negative errno if the exec failed. */
int launch_run(struct launch *launch);
