/* Counts the bytes that each Java thread allocates during a trial, as ThreadMXBean does: Thread::_allocated_bytes, plus
 * the used part of its TLAB. A virtual thread's bytes are its carrier's.
 *
 * A thread's counter is freed when the thread ends. So all counters are read at the trial's start and at checkpoints,
 * and a running thread's whenever its samples arrive. Follows runtime/thread.inline.hpp. */
#pragma once

#include "daemon/resolver/profile/tasks.h"
#include "daemon/resolver/runtimes/hotspot/vm.h"

/* Takes the readings that later ones count from, unless begin_ns is yet to come. In a JVM that starts during the trial
 * this is never called, and threads count from 0. */
void allocated_bytes_begin(struct vm *vm, uint64_t begin_ns);

/* What is allocated between these two calls is left out, and so is their time. A JVM that starts during a pause gets
 * only the second. */
void allocated_bytes_pause(struct vm *vm);
void allocated_bytes_resume(struct vm *vm, uint64_t resumed_ns);

/* The thread with this tid in the JVM's pid namespace has been running. */
void allocated_bytes_follow(struct vm *vm, uint32_t tid);

/* Reads the counters if the JVM still lives, and gives the results to those of `threads` that are its own. */
void allocated_bytes_report(struct vm *vm, thread_vec *threads, uint64_t begin_ns);

/* Forgets the threads that have ended, unless their tids are keys of `listed_tids`. */
void allocated_bytes_forget_ended(struct vm *vm, const struct map *listed_tids);
