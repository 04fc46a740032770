#pragma once

#include "daemon/resolver/process/process.h"
#include "daemon/resolver/profile/counts.h"
#include "daemon/resolver/profile/tasks.h"

/* By their numbers. */
typedef VEC(struct process *) process_vec;

/* About how much memory profile_write() would take. */
uint64_t profile_writing_bytes(const struct catalog *catalog, const struct counts *counts, const thread_vec *threads);

/* Appends the compressed Profile to `out`. */
void profile_write(const struct catalog *catalog, const struct counts *counts, const process_vec *processes,
		   const thread_vec *threads, const struct checkpoint_record *totals, const struct setup_record *setup,
		   byte_vec *out);
