/* Starts and ends the daemon's helper programs. A child gets only the descriptors that it is given. */
#pragma once

#include "common/base.h"

#define SPAWN_FIRST_FD 3
#define SPAWN_MAX_FDS 8

/* Runs the program open as program_fd in a session of its own. It gets fds[i] as descriptor SPAWN_FIRST_FD + i (one
 * that is -1 stays closed), this process's standard error, /dev/null as its other standard streams, and nothing else.
 * Returns its pid and a pidfd in *ret_pidfd, or a negative errno. */
pid_t spawn(int program_fd, char *const argv[], const int *fds, size_t fd_count, int *ret_pidfd);

/* Kills the child behind a pidfd, if it still runs, and reaps it. Returns its exit status, or minus its signal. */
int spawn_reap(int pidfd);
