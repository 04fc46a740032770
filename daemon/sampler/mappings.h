/* Tells the resolver about the executable mappings of one process. */
#pragma once

#include "daemon/sampler/outbox.h"
#include "daemon/sampler/task.h"

struct known_range {
	uint64_t start, end, inode;
	uint64_t checked_ns;
};

/* The executable mappings as last read from /proc, in the order of their addresses. */
typedef VEC(struct known_range) known_range_vec;

/* Sends one mapping, with a descriptor of its file if the process still has it there. */
int mappings_send(struct outbox *outbox, const struct task_handles *handles, const struct mapping_record *record,
		  const char *path);

/* Sends every executable mapping in the process's maps file, and replaces *ranges. */
int mappings_send_all(struct outbox *outbox, const struct task_handles *handles, uint32_t process,
		      known_range_vec *ranges);

struct known_range *mappings_find(const known_range_vec *ranges, uint64_t address);

/* Whether the process has since put another file there, or none. */
bool mappings_is_replaced(const struct task_handles *handles, const struct known_range *range);
