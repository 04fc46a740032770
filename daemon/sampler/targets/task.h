/* Finding and opening tasks in /proc. Pids are the daemon's unless they are said to be the caller's. */
#pragma once

#include "daemon/messages.h"

/* Descriptors of a process's entries in /proc. One that could not be opened is -1. */
struct task_handles {
	pid_t tid; /* the live thread that they were opened through */
	int dir_fd, maps_fd;
	int fds[PROCESS_FD_COUNT];
};

#define TASK_HANDLES_CLOSED ((struct task_handles){ 0, -1, -1, { -1, -1, -1 } })

/* Turns a pid or tid in the caller's namespace into the daemon's. -ESRCH if the caller sees no such task. */
pid_t task_from_caller(const struct trial_spec *spec, pid_t id);

/* Opens the directory of a thread of pid that has not exited, the main thread if possible. */
int task_open_directory(pid_t pid, struct task_handles *ret);

/* Opens the maps file, the root, the mount namespace and optionally the memory, through handles->dir_fd. They may be
 * used only if access is checked afterwards. */
void task_open_entries(struct task_handles *handles, bool with_memory);
void task_close(struct task_handles *handles);

/* Copies from a task's memory, and returns how much there was. The copy may be used only if access is checked
 * afterwards. */
size_t task_read_memory(const struct task_handles *handles, uint64_t address, void *buffer, size_t size);

bool task_has_thread(int dir_fd, pid_t tid);

/* These append the ids of a process's threads, or of its child processes. */
void task_list_threads(pid_t pid, int_vec *tids);
void task_list_children(pid_t pid, int_vec *pids);

/* By how much the monotonic clock of a task's time namespace is ahead. */
int64_t task_clock_offset_ns(int dir_fd);
