/* What the profile says about a trial's processes and threads. */
#pragma once

#include "daemon/messages.h"

struct process_label {
	uint32_t pid, name;
	struct job_record job; /* its times count from the profile's time 0, and its id is 0 if there is none */
	bool has_ended;
	struct cursor arguments; /* borrowed */
};

struct thread {
	uint32_t process; /* its number; 0 for a thread that the sampler has not announced */
	uint32_t tid, inner_tid, name, java_state;
	uint32_t last_stack; /* of its latest sample, which a PLACE_AS_BEFORE sample repeats */
	uint64_t cpu_ns;
	uint32_t awaited, virtual_thread; /* strings */
	uint32_t awaited_owner;           /* a thread's number, or 0 */
	bool has_allocated_bytes, is_allocation_partial;
	uint64_t allocated_bytes, allocation_ns;
	uint32_t kernel_name; /* 0 unless `name` is the whole one that its runtime gave */
};

/* Indexed by the number that the sampler gave each process or thread. Numbers start at 1. */
typedef VEC(struct process_label) process_label_vec;
typedef VEC(struct thread) thread_vec;
