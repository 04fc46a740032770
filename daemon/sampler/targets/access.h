/* Asks the kernel whether the caller may read a task's memory map, through a child that has the caller's ids. */
#pragma once

#include "daemon/messages.h"

struct access;

/* The kernel removes a thread's events when an exec makes it not dumpable, and the access rule depends on that. Under
 * fs.suid_dumpable=1 no exec does, so the caller would get samples of setuid programs. */
bool access_would_outlast_setuid(const struct trial_spec *spec);

/* Call this before opening many descriptors: the child gets a copy of each. */
int access_new(const struct trial_spec *spec, struct access **ret);
void access_free(struct access *access);

/* task_fd is a descriptor of /proc/TID. Returns 0 if the caller may profile that task, -EACCES if it may not,
 * -ESRCH if the sampler cannot read it either, as when it has ended, and -ETIMEDOUT if there was no answer. */
int access_check(struct access *access, int task_fd);
