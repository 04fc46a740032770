/* What the profile says about a trial's processes and threads. */
#pragma once

#include "daemon/messages.h"

struct process_label {
	uint32_t pid, name;
	struct job_record job; /* its times count from the profile's time 0, and its id is 0 if there is none */
	bool has_ended;
	struct cursor arguments; /* from malloc() */
	uint64_t left_ns;        /* when the resolver learned that it had ended or moved to another; or 0 */
	bool is_within_pause;    /* it began and ended in one */
	uint32_t cgroup;         /* a string */
	bool is_kernel_thread;
};

struct thread {
	uint32_t process; /* its row; 0 if this row is not in use */
	uint32_t tid, inner_tid, name, java_state;
	uint32_t last_stack; /* of its latest sample, which a PLACE_AS_BEFORE sample repeats */
	uint64_t cpu_ns;
	uint32_t awaited, virtual_thread; /* strings */
	uint32_t awaited_owner;           /* a thread's row, or 0 */
	bool has_allocated_bytes, is_allocation_partial;
	uint64_t allocated_bytes, allocation_ns;
	uint32_t kernel_name; /* 0 unless `name` is the whole one that its runtime gave */
	uint64_t left_ns;     /* when the resolver learned that it had ended, or 0 */
	bool is_young;        /* it was born during the trial */
};

/* Row 0 of each stands for none, and a free row is all zeroes. */
typedef VEC(struct process_label) process_label_vec;
typedef VEC(struct thread) thread_vec;
