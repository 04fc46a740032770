/* Asks the kernel whether the caller may read a task's memory map, through a child that has the caller's ids. */
#pragma once

#include "daemon/messages.h"

struct access;

/* Call this before opening many descriptors: the child gets a copy of each. */
int access_new(const struct trial_order *order, struct access **ret);
void access_free(struct access *access);

/* task_fd is a descriptor of /proc/TID. Returns 0 if the caller may profile that task, and -EACCES if it may not or
 * the task has no memory. Any other error means that there was no answer. */
int access_check(struct access *access, int task_fd);
