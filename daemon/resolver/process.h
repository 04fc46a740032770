/* A target's address space, as of the record that is being handled. */
#pragma once

#include "daemon/messages.h"
#include "daemon/resolver/catalog.h"
#include "daemon/resolver/image.h"

/* Code whose lines are still to be read, which can wait while samples are coming in. */
struct lines_job {
	struct image *image;
	struct code *code;
};

/* What all the processes of a trial share. */
struct workspace {
	struct catalog catalog;
	struct images images;
	struct trial_limits limits;
	bool may_read_memory;
	int own_root_fd;
	struct read_cache *read_cache;
	size_t mapping_count;
	struct map frame_shapes; /* see unwind_frame_pointer.c */
	VEC(struct lines_job) lines_jobs;
	bool has_new_jit_code; /* since the sampler was last told */
};

struct mapping {
	uint64_t start, end;
	uint64_t file_start; /* where offset 0 of the file would be */
	uint32_t path;       /* string */
	int error;           /* why the file could not be opened */
	struct image *image;
	uint64_t inode;
	bool is_shared;
	bool is_copy; /* anonymous memory that may hold a copy of the image's text, which lay at file_start */
};

struct process {
	struct workspace *workspace;
	uint32_t pid, inner_pid, uid, name;
	uint64_t started_ns; /* of this program */
	int64_t clock_offset_ns;
	struct shared_fd *root, *mounts;
	int memory_fd;
	bool skips_debug_files;       /* for lines; their symbols still count */
	VEC(struct mapping) mappings; /* in the order of their addresses */
	struct mapping before_next;   /* the file that lies just before the next mapping */
	struct jit *jit;
	struct hotspot *hotspot;
};

void workspace_init(struct workspace *workspace, const struct trial_limits *limits, bool may_read_memory);
void workspace_clear(struct workspace *workspace);

struct process *process_new(struct workspace *workspace);

/* Closes and frees all but what the profile says about the process. */
void process_end(struct process *process);

/* Takes over the descriptors, of which those that did not come are -1. `parent` is used for a fork, and may be NULL. */
void process_change(struct process *process, const struct process_record *record, struct process *parent,
		    const int fds[PROCESS_FD_COUNT]);

/* path_fd, which may be -1, is borrowed. */
void process_map(struct process *process, const struct mapping_record *record, const char *path, int path_fd);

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
