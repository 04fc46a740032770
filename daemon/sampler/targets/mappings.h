/* Tells the resolver about the executable mappings of one process. */
#pragma once

#include "daemon/sampler/send_queue.h"
#include "daemon/sampler/targets/task.h"

/* Sends one mapping, with a descriptor of its file if the process still has it there. */
int mappings_send(struct send_queue *queue, const struct task_handles *handles, const struct mapping_record *record,
		  const char *path);

/* Sends every executable mapping in the process's maps file. Returns -ENOBUFS if the send queue filled up. Unless it is
 * NULL, *ret_has_python tells whether any path may be one of CPython's; the resolver decides whether it is. */
int mappings_send_all(struct send_queue *queue, const struct task_handles *handles, uint64_t process,
		      bool *ret_has_python);
