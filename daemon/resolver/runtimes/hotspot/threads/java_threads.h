/* Reads the name and state of each Java thread from its java.lang.Thread object. The kernel knows only the first 15
 * bytes of a name, and nothing of Java's states.
 *
 * Follows runtime/threadSMR.hpp, classfile/javaClasses.cpp, oops/fieldInfo.hpp and oops/compressedOops.hpp. An oop is a
 * pointer to a Java object. Virtual threads are not listed, and under generational ZGC no thread is. */
#pragma once

#include "daemon/resolver/runtimes/hotspot/vm.h"

struct java_thread {
	uint32_t tid;         /* in the JVM's own pid namespace */
	uint32_t name, state; /* catalog strings; 0 if the Thread object could not be read */
};

typedef VEC(struct java_thread) java_thread_vec;

/* Fills the empty vector *ret, sorted by tid. It stays empty if garbage collections disturb every attempt. */
void java_threads_read(struct vm *vm, java_thread_vec *ret);
