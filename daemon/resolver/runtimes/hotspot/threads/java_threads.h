/* Lists a JVM's JavaThreads, and reads the name and state of each from its java.lang.Thread object. The kernel knows
 * only the first 15 bytes of a name, and nothing of Java's states. Virtual threads are not listed.
 *
 * Follows runtime/threadSMR.hpp and classfile/javaClasses.cpp. */
#pragma once

#include "daemon/resolver/runtimes/hotspot/vm.h"

struct java_thread {
	uint32_t tid;     /* in the JVM's own pid namespace, so it matches a struct thread's inner_tid */
	uint64_t address; /* of the JavaThread, which is freed and reused when the thread ends */
};

typedef VEC(struct java_thread) java_thread_vec;

/* The values of Thread.State that a live thread can have. */
enum java_state {
	JAVA_UNKNOWN,
	JAVA_RUNNABLE,
	JAVA_BLOCKED,
	JAVA_WAITING,
	JAVA_TIMED_WAITING,
};

/* Visits the threads, the newest first, until `visit` returns false. */
void java_threads_walk(struct vm *vm, bool (*visit)(void *context, struct java_thread thread), void *context);

/* Fills the empty vector *ret, sorted by tid. It takes two reads for each thread. */
void java_threads_list(struct vm *vm, java_thread_vec *ret);

/* The thread with a tid in such a list, or NULL. */
const struct java_thread *java_threads_find(const java_thread_vec *list, uint32_t tid);

/* Adds to `ret`, with a few reads, addresses whose thread has lived since `earlier` was listed. One that is missing may
 * be such an address too, and in JDK 8 all are missing. */
void java_threads_find_survivors(struct vm *vm, const java_thread_vec *earlier, struct map *ret);

/* The tid of the JavaThread at an address, or 0. A thread has ended if this is no longer its tid. */
uint32_t java_thread_tid(struct vm *vm, uint64_t address);

/* The Thread object of the JavaThread at an address, or 0. It is checked against the object's own pointer back. */
uint64_t java_thread_object(struct vm *vm, uint64_t address);

/* The name of a Thread object, platform or virtual, for the caller to free; or NULL. */
char *java_thread_name(struct vm *vm, uint64_t object);

/* The state of a platform thread's object; unknown if it is not alive or cannot be read. */
enum java_state java_thread_state(struct vm *vm, uint64_t object);

/* Java's word for a state, such as "BLOCKED", or "". */
const char *java_state_name(enum java_state state);
