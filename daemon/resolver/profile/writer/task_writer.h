/* Writes Profile.processes and Profile.threads: the processes that had not ended when the profile starts, their
 * threads, and any other thread that has samples in it. */
#pragma once

#include "daemon/resolver/profile/tasks.h"
#include "daemon/resolver/profile/writer/reached_rows.h"

struct task_source {
	const process_label_vec *processes;
	const thread_vec *threads;
	uint64_t start_ns; /* in running time, as a job's times are */
};

/* All zeroes has reached no thread. */
struct task_writer {
	u32_vec thread_rows; /* by number: the row plus 1, or 0 */
	u32_vec threads;     /* by row: the number */
};

void task_writer_clear(struct task_writer *writer);

/* Reaches the threads that are listed with or without samples, and makes room for the others. */
void task_writer_prepare(struct task_writer *writer, const struct task_source *tasks);

static inline void task_writer_reach(struct task_writer *writer, uint32_t thread)
{
	if (writer->thread_rows.items[thread] != 0)
		return;
	vec_add(&writer->threads, thread);
	writer->thread_rows.items[thread] = (uint32_t)writer->threads.count;
}

/* Whether a thread that was reached has been freed. */
bool task_writer_has_lost_threads(const struct task_writer *writer, const thread_vec *threads);

/* Writes all rows as they are now. */
void task_writer_write(const struct task_writer *writer, const struct task_source *tasks, struct reached_rows *names,
		       struct compressor *compressor);
