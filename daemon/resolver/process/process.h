/* A target's address space, as of the record that is being handled. */
#pragma once

#include "daemon/messages.h"
#include "daemon/resolver/process/mapped_file.h"
#include "daemon/resolver/process/mapping_tree.h"
#include "daemon/resolver/process/memory_budget.h"
#include "daemon/resolver/profile/catalog.h"

#define MAX_RUNTIMES 8

/* Code whose lines are still to be read, which can wait while samples are coming in. */
struct lines_job {
	struct image *image;
	struct code *code;
};

/* What all the processes of a trial share. */
struct resolver_context {
	const struct runtime *const *runtimes; /* runtime_table; see runtimes/runtime.h */
	struct catalog catalog;
	struct images images;
	struct trial_limits limits;
	bool may_read_memory;
	struct mapped_files files;
	struct memory_budget budget;
	struct read_cache *read_cache;
	size_t mapping_count;    /* of all processes, without those that are known to be unmapped */
	struct map frame_shapes; /* see unwind_frame_pointer.c */
	VEC(struct lines_job) lines_jobs;
	bool has_new_jit_code; /* since the sampler was last told */
};

struct address_range {
	uint64_t start, end;
};

struct process {
	struct resolver_context *context;
	uint32_t number; /* by which the sampler's records refer to it */
	uint32_t pid, inner_pid, uid, name;
	uint64_t started_ns; /* of this program */
	int64_t clock_offset_ns;
	struct shared_fd *root, *mounts;
	int memory_fd;
	bool skips_debug_files; /* for lines; their symbols still count */
	struct mapping_tree mappings;
	/* Mappings that were gone at unmapped_ns. They stay until the records have caught up with that time. */
	VEC(struct address_range) unmapped;
	uint64_t unmapped_ns;
	size_t counted_mappings;            /* its share of the context's count */
	bool has_jit_memory;                /* it has had a mapping whose code can change */
	const struct runtime_hint *hint;    /* see runtime_hint.h */
	struct mapping before_next;         /* the file that lies just before the next mapping */
	void *runtime_states[MAX_RUNTIMES]; /* see runtime_state() */
};

void resolver_context_init(struct resolver_context *context, const struct runtime *const *runtimes,
			   const struct trial_limits *limits, bool may_read_memory);
void resolver_context_clear(struct resolver_context *context);

/* The most memory that the DWARF of one file may take when it is unpacked. */
size_t resolver_context_dwarf_bytes(const struct resolver_context *context);

struct process *process_new(struct resolver_context *context, uint32_t number);

/* Closes and frees all but what the profile says about the process. */
void process_end(struct process *process);

/* Gives a forked child the mappings and the root directory of its parent. */
void process_inherit(struct process *process, const struct process *parent);

/* Takes over the descriptors, of which those that did not come are -1. */
void process_change(struct process *process, const struct process_record *record, const int fds[PROCESS_FD_COUNT]);

/* Returns the new mapping, or NULL if it is not executable. path_fd, which may be -1, is borrowed. */
const struct mapping *process_map(struct process *process, const struct mapping_record *record, const char *path,
				  int path_fd);

/* The kernel writes no record for munmap(). This finds the mappings that are gone, by trying to read each, and takes
 * them out of the context's count. It finds none without access to the memory. */
void process_find_unmapped(struct process *process);

const struct mapping *process_mapping(const struct process *process, uint64_t address);

/* Reads as much as is there, and returns how much that was. */
size_t process_read_some(const struct process *process, uint64_t address, void *buffer, size_t size);

static inline int process_read(const struct process *process, uint64_t address, void *buffer, size_t size)
{
	return process_read_some(process, address, buffer, size) == size ? 0 : -EFAULT;
}

/* Between these two, which may nest, small reads come from pages that were read whole. For following structures that
 * lie close together, where no read needs to see a change. */
void process_cache_reads(const struct process *process);
void process_uncache_reads(const struct process *process);
