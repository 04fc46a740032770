/* What the profile says about a trial's threads. */
#pragma once

#include "common/base.h"

struct thread {
	uint32_t process; /* its number; 0 for a thread that the sampler has not announced */
	uint32_t tid, inner_tid, name, java_state;
	uint32_t last_stack;
	uint64_t cpu_ns;
};

/* Indexed by the number that the sampler gave each thread. Numbers start at 1. */
typedef VEC(struct thread) thread_vec;
