/* A target process: its executable mappings as of the record that is being handled, and access to its live memory and
 * its root directory. */
#pragma once

#include "daemon/resolver/process/context.h"
#include "daemon/resolver/process/mapping_tree.h"

#define MAX_RUNTIMES 8

/* A mapping's error, if its file was not read because the process's uid and root directory are only presumed. */
#define PROCESS_WAS_PRESUMED ECHILD

struct address_range {
	uint64_t start, end;
};

struct process {
	struct resolver_context *context;
	uint32_t number;         /* its row in the task table, by which its threads refer to it */
	uint32_t pid, inner_pid; /* as the trial's caller sees it, and as it sees itself; or 0 */
	uint64_t sampler_number; /* by which the sampler's records name it */
	uint32_t revision;       /* of its latest job_record */
	uint32_t uid, name;
	uint64_t started_ns;     /* the time of its fork or its last exec */
	int64_t clock_offset_ns; /* of its time namespace */
	size_t living_index;     /* in the task table */
	struct shared_fd *root, *mounts;
	int memory_fd;          /* /proc/PID/mem, or -1 */
	bool skips_debug_files; /* read no source lines from separate debug files, only symbols */
	bool is_kernel_thread, is_presumed, can_change_uid; /* as in struct process_record */
	struct mapping_tree mappings;
	uint64_t code_version; /* under which its unwind steps are cached; see process_forget_steps() */
	/* Mappings that process_find_unmapped() found gone at unmapped_ns. They stay in `mappings` until the records
	 * reach that time, since queued samples may still lie in them. */
	VEC(struct address_range) unmapped;
	uint64_t unmapped_ns;
	size_t counted_mappings;            /* its share of context->mapping_count */
	bool has_jit_memory;                /* it has had a mapping whose code can change */
	struct mapping last_file;           /* the last mapping of a file, executable or not; see find_original() */
	void *runtime_states[MAX_RUNTIMES]; /* see runtime_state() */
};

struct process *process_new(struct resolver_context *context, uint32_t number);

/* Call runtimes_forget() first. */
void process_free(struct process *process);

/* Its part in a collection; see marks.h. */
void process_collect(struct process *process, struct marks *marks);

/* Gives a forked child the mappings and the root directory of its parent. */
void process_inherit(struct process *process, const struct process *parent);

/* Applies a process record. It takes over the descriptors; those that the record lacks are -1. */
void process_change(struct process *process, const struct process_record *record, const int fds[PROCESS_FD_COUNT]);

/* Returns the new mapping, or NULL if it is not executable. path_fd, which may be -1, is borrowed. */
const struct mapping *process_map(struct process *process, const struct mapping_record *record, const char *path,
				  int path_fd);

/* The kernel writes no record for munmap(). This finds the mappings that are gone, by trying to read each, and takes
 * them out of the context's count. It finds none without access to the memory. */
void process_find_unmapped(struct process *process);

const struct mapping *process_mapping(const struct process *process, uint64_t address);

/* Drops the process's cached unwind steps. Any change of its mappings does that, and a runtime must when it frees what
 * a step refers to. */
void process_forget_steps(struct process *process);

/* Reads the process's memory as it is now, and returns the number of bytes read, which is short if the range is not all
 * mapped. */
size_t process_read_some(const struct process *process, uint64_t address, void *buffer, size_t size);

static inline int process_read(const struct process *process, uint64_t address, void *buffer, size_t size)
{
	return process_read_some(process, address, buffer, size) == size ? 0 : -EFAULT;
}

/* Between these two calls, which may nest, small reads are served from a cache of pages. That saves system calls when
 * walking structures that lie close together, but a read no longer sees changes. */
void process_cache_reads(const struct process *process);
void process_uncache_reads(const struct process *process);
