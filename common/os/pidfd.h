/* The pidfd system calls, for which glibc has no wrappers before 2.36. */
#pragma once

#include <sys/syscall.h>
#include <sys/wait.h>

#include "common/base.h"

/* P_PIDFD, the id type with which waitid() takes a pidfd. */
#define WAIT_FOR_PIDFD ((idtype_t)3)

/* Returns a pidfd, or -1 with errno set. */
static inline int pidfd_of(pid_t pid)
{
	return (int)syscall(SYS_pidfd_open, pid, 0);
}

/* Returns 0, or -1 with errno set. */
static inline int pidfd_kill(int pidfd, int signal)
{
	return (int)syscall(SYS_pidfd_send_signal, pidfd, signal, NULL, 0);
}
