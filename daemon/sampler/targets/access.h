/* The access check: a caller may profile a task if the kernel lets that caller read /proc/TID/maps. A root sampler
 * cannot learn that by trying it itself, so it asks a child process that has the caller's ids. */
#pragma once

#include "daemon/messages.h"

struct access;

/* The kernel removes a thread's events when an exec makes it not dumpable, and the access rule depends on that. Under
 * fs.suid_dumpable=1 no exec does, so the caller would get samples of setuid programs. */
bool access_would_outlast_setuid(const struct trial_spec *spec);

/* Forks the child, if one is needed. Call this before opening many descriptors, since fork() copies each of them. */
int access_new(const struct trial_spec *spec, struct access **ret);
void access_free(struct access *access);

/* task_fd is a descriptor of /proc/TID. Returns 0 if the caller may profile that task, -EACCES if it may not,
 * -ESRCH if the sampler cannot read it either, as when it has ended, and -ETIMEDOUT if there was no answer. */
int access_check(struct access *access, int task_fd);
