/* An inspection reads from /proc the descriptors and ids that a process's resolver needs, and then checks access. The
 * check comes last and goes through the same /proc directory, so a setuid exec in between fails it, and what was opened
 * is thrown away. */
#pragma once

#include "daemon/sampler/targets/access.h"
#include "daemon/sampler/targets/task.h"

struct inspection {
	uint64_t time_ns; /* just before anything but the directory was opened */
	struct task_handles handles;
	struct proc_status status;
	u32_vec groups;
	uint64_t root_device, root_inode;
};

#define INSPECTION_EMPTY ((struct inspection){ .handles = TASK_HANDLES_CLOSED })

/* Fills an inspection whose directory is open. Returns -EACCES if the caller may not profile the process, -ESRCH if
 * it has ended, -EMFILE if the sampler is out of descriptors, or -ETIMEDOUT if the check gave no answer. Nothing in
 * the inspection may be used after a failure. */
int inspection_complete(struct inspection *inspection, struct access *access, bool with_memory);

/* Replaces an inspection with a new one of `pid`, which is empty after a failure. Returns the errors of
 * inspection_complete(). */
int inspection_renew(struct inspection *inspection, pid_t pid, struct access *access, bool with_memory);

/* Whether the process has since changed its uid, of which the kernel writes no record. */
bool inspection_has_other_uid(const struct inspection *inspection);

void inspection_clear(struct inspection *inspection);
