/* Launches a command to profile in two steps. The child is forked first and waits, so that a trial can
 * attach to its pid before it calls exec. */
#pragma once

#include <sys/types.h>

#include "common/base.h"

/* A shell reports a command that a signal ended as this plus the signal. */
#define SIGNAL_STATUS_BASE 128

struct launch {
	pid_t pid;
	int release_fd, error_fd;
};

int launch_prepare(struct launch *launch, char *const *argv);

/* Like launch_prepare(), for a command that is kept from the terminal. It leads a session of its own, reads /dev/null,
 * writes both of its streams to output_fd, and is killed if this process dies. */
int launch_prepare_detached(struct launch *launch, char *const *argv, int output_fd);

/* Has the command run with HOTASM_TRIAL set to `id`, and with HOTASM_SOCKET set to socket_path, or unset for NULL. */
void launch_tell_trial(const struct launch *launch, const char *id, const char *socket_path);

/* Makes the waiting child exit without running the command. */
void launch_abandon(struct launch *launch);

/* Lets the child exec, and returns a negative errno if that failed. The caller reaps the child in either case. */
int launch_release(struct launch *launch);

/* A status from wait(), as a shell would give it. */
int launch_shell_status(int wait_status);

/* Lets the child exec, forwards the signals that other processes send to hotasmctl, and waits for its exit. Returns
 * its status as a shell would give it, or a negative errno if the exec failed. */
int launch_run(struct launch *launch);
