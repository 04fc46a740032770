/* The files that name one process's JIT code. */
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
	uint32_t entries_at_fork[JIT_FILE_COUNT];
	uint64_t searched_ns, refused_inode;
};

/* An entry of one of those. */
struct jit_entry {
	struct jit_table *table;
	uint32_t number; /* or NO_RANGE or RANGE_IN_DOUBT */
};

/* Brings the files up to now, unless they have been read since time_ns. */
void jit_files_poll(struct jit_files *files, struct process *process, uint64_t time_ns);
struct jit_entry jit_files_find(struct jit_files *files, uint64_t address, uint64_t time_ns, bool is_shared_memory);
/* A runtime maps the start of its jitdump, so that profilers can find it. */
void jit_files_add_dump(struct jit_files *files, struct process *process, const struct mapping *marker);
void jit_files_inherit(struct jit_files *child, struct jit_files *parent);
void jit_files_clear(struct jit_files *files);
