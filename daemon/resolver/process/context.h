/* The resolver context: the state that all of a resolver's processes share, and that every runtime reaches through
 * process->context. */
#pragma once

#include "daemon/messages.h"
#include "daemon/resolver/process/image.h"
#include "daemon/resolver/process/mapped_file.h"
#include "daemon/resolver/process/memory_budget.h"
#include "daemon/resolver/process/step_cache.h"
#include "daemon/resolver/profile/catalog.h"

#define READ_CACHE_PAGE_BYTES 2048 /* half of a kernel page, which is quicker to copy */
#define READ_CACHE_PAGES 97

/* A direct-mapped cache of one process's memory; see process_cache_reads(). */
struct read_cache {
	const struct process *owner;
	unsigned depth;                   /* of nested process_cache_reads() calls; 0 means that the cache is off */
	uint64_t pages[READ_CACHE_PAGES]; /* the number of the page in each slot, or 0 */
	uint8_t bytes[READ_CACHE_PAGES][READ_CACHE_PAGE_BYTES];
};

struct resolver_context {
	const struct runtime *const *runtimes; /* runtime_table; see runtimes/runtime.h */
	struct catalog catalog;
	struct images images;
	struct trial_limits limits;
	bool may_read_memory, has_stacks;
	bool keeps_whole_code; /* cold code too */
	bool is_paused;        /* the trial, as of the records so far */
	bool drops_epochs;     /* the trial has --keep */
	struct mapped_files files;
	struct memory_budget budget;
	struct read_cache *read_cache;
	struct step_cache steps;
	size_t mapping_count;               /* of all processes, without those that are known to be unmapped */
	struct map frame_shapes;            /* see unwind_frame_pointer.c */
	VEC(struct frame_rule) frame_rules; /* likewise */
	lines_job_vec lines_jobs;
	VEC(struct plan_message) plans;          /* that have yet to go to the sampler */
	uint64_t dwarf_checked_samples;          /* `event_samples` at the last idle_dwarf_release() */
	uint64_t sampled_bytes, explained_bytes; /* of the code that runtimes/warmth.h has counted */
	uint64_t event_samples;                  /* how many samples the epochs have of the current one's event */
	uint64_t late_jit_samples;               /* those of them whose JIT code was replaced or gone when they came */
	bool has_new_jit_code;                   /* JIT code was copied since the last SIGNAL_NEW_CODE */
};

void resolver_context_init(struct resolver_context *context, const struct runtime *const *runtimes,
			   const struct trial_limits *limits, bool may_read_memory);
void resolver_context_clear(struct resolver_context *context);

/* The part of the images and of the shared caches in a collection; see marks.h. */
void resolver_context_collect(struct resolver_context *context, struct marks *marks);

/* As image_debug_info(), within the memory that one file's DWARF may take once decompressed. */
struct debug_info *resolver_context_debug_info(const struct resolver_context *context, struct image *image);
