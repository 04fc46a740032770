/* A resolver's processes and threads. It follows the sampler's records of them, and keeps the rows that the profile
 * has of each. A process that ends is freed at once, and only its row stays, until task_table_collect().
 *
 * The sampler counts its numbers up for ever, whereas a freed row is used again. So only records have numbers, and all
 * else refers to a process or a thread by its row. */
#pragma once

#include "daemon/resolver/runtimes/runtime.h"

struct task_table {
	struct resolver_context *context;
	process_label_vec labels;
	thread_vec threads;
	u32_vec free_labels, free_threads;
	struct map process_rows, thread_rows; /* by the sampler's numbers */
	VEC(struct process *) processes;      /* by row; NULL for one that has ended */
	VEC(struct process *) living;         /* in no order */
	struct process *gone;                 /* stands in for all that have ended, and has no mappings */
	uint64_t begin_ns;                    /* the profile's time 0 */
	uint64_t argument_bytes;              /* of all the labels */
	bool is_snapshot;
	bool has_freed_labels;
};

void task_table_init(struct task_table *table, struct resolver_context *context, bool is_snapshot);
void task_table_clear(struct task_table *table);

/* Sets the profile's time 0, and tells the runtimes that the trial begins. */
void task_table_begin(struct task_table *table, uint64_t begin_ns);

/* Tells the runtimes if the trial has been paused or resumed, so long after time 0. */
void task_table_set_paused(struct task_table *table, bool is_paused, uint64_t time_ns);

/* These apply the body of a record, and return -EBADMSG for a malformed one. A process record's descriptors are taken
 * over. Without `has_room`, its command line is left out. */
int task_table_on_process(struct task_table *table, struct cursor body, int *fds, size_t fd_count, bool has_room);
int task_table_on_thread(struct task_table *table, struct cursor body);
int task_table_on_cgroup(struct task_table *table, struct cursor body);

/* The row for one of the sampler's numbers, or 0 if it has announced none such. */
static inline uint32_t task_table_process_row(const struct task_table *table, uint64_t number)
{
	return (uint32_t)map_get(&table->process_rows, number, 0);
}

static inline uint32_t task_table_thread_row(const struct task_table *table, uint64_t number)
{
	return (uint32_t)map_get(&table->thread_rows, number, 0);
}

/* Never NULL, since a sample can come just after the end of its process. */
static inline struct process *task_table_process(const struct task_table *table, uint32_t row)
{
	return table->processes.items[row] ? table->processes.items[row] : table->gone;
}

/* Has the runtimes bring what they know of each living process up to date, since a profile is about to be written. */
void task_table_flush(struct task_table *table);

/* Frees the rows of the threads and processes that had ended before a time of now_ns(), unless they are still needed:
 * a thread if is_counted[row], and a process if it has a thread left. Then it marks all that the rest need of the
 * catalog, and takes the living processes' runtimes through the collection. */
void task_table_collect(struct task_table *table, uint64_t before_ns, const bool *is_counted, struct marks *marks);
