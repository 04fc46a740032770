/* The names and states that Java threads have in the Java heap. */
#pragma once

#include "daemon/resolver/runtimes/hotspot/vm.h"

struct java_thread {
	uint32_t tid;         /* in the JVM's own pid namespace */
	uint32_t name, state; /* strings; 0 where the object could not be followed */
};

typedef VEC(struct java_thread) java_thread_vec;

/* In the order of their ids. */
void java_threads_read(struct vm *vm, java_thread_vec *ret);
