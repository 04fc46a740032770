/* Finds and follows the files that name one process's JIT code: its own jitdump and perf map, and those of the parent
 * whose code it got by fork(). */
#pragma once

#include "daemon/resolver/runtimes/jit/jit_table.h"

/* In the order in which they are asked. */
enum jit_file {
	JIT_OWN_DUMP,
	JIT_OWN_MAP,
	JIT_PARENT_DUMP,
	JIT_PARENT_MAP,
	JIT_FILE_COUNT
};

struct jit_files {
	struct jit_table *tables[JIT_FILE_COUNT];
	uint32_t entries_at_fork[JIT_FILE_COUNT]; /* how many entries each of the parent's files had then */
	uint64_t searched_ns;                     /* the time of the last poll */
	uint64_t refused_inode; /* a hash of the inode and ctime of a refused perf map, which is not tried again */
};

/* One entry of one of those files. */
struct jit_entry {
	struct jit_table *table;
	uint32_t number; /* or NO_RANGE or RANGE_IN_DOUBT */
};

/* Reads what is new in the files, and looks for a perf map if there is none yet; unless that has been done since
 * time_ns. */
void jit_files_poll(struct jit_files *files, struct process *process, uint64_t time_ns);
struct jit_entry jit_files_find(struct jit_files *files, uint64_t address, uint64_t time_ns, bool is_shared_memory);
/* Opens a jitdump. A JIT compiler maps the start of that file as executable, so that profilers see its path; `marker`
 * is that mapping. */
void jit_files_add_dump(struct jit_files *files, struct process *process, const struct mapping *marker);
void jit_files_inherit(struct jit_files *child, struct jit_files *parent);
/* Empties the caches that grow with the addresses asked about. */
void jit_files_forget_answers(struct jit_files *files);
void jit_files_clear(struct jit_files *files);
