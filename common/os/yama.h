/* The Yama security module, and the three reads of another process that it guards. Each needs the right to attach with
 * ptrace, although none attaches. They return a negative errno on failure. */
#pragma once

#include <sys/types.h>

#include "common/base.h"

/* Who may attach to a process, by kernel.yama.ptrace_scope. */
enum yama_scope {
	YAMA_ABSENT = -1,
	YAMA_SAME_USER,
	YAMA_DESCENDANTS, /* a process may attach to its descendants only */
	YAMA_ROOT_ONLY,
	YAMA_NOBODY,
};

enum yama_scope yama_scope(void);

/* Opens "mem" in a task's /proc directory. Reads through the descriptor are not checked again. */
int yama_open_memory(int dir_fd);

/* Returns how much there was. Unlike a read of "mem", this stops at the guard page that ends a thread's stack. */
ssize_t yama_read_memory(pid_t tid, uint64_t address, void *buffer, size_t size);

/* Reads a thread's "syscall" file as a string, and returns its length. */
int yama_read_syscall(pid_t pid, pid_t tid, char *text, size_t size);
