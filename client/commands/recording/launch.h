/* A command that is forked at once, but runs only when it is released. */
#pragma once

#include <sys/types.h>

#include "common/base.h"

struct launch {
	pid_t pid;
	int release_fd, error_fd;
};

int launch_prepare(struct launch *launch, char *const *argv);

/* Ends it without running it. */
void launch_abandon(struct launch *launch);

/* Runs it, passes on the signals that other processes send here, and waits. Returns its status as a shell would give
 * it, or a negative errno if it could not be executed. */
int launch_run(struct launch *launch);
