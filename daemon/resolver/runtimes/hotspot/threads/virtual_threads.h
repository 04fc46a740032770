/* Names virtual threads. They are Java objects only: no JavaThread or kernel thread is theirs, except while they are
 * mounted on a carrier.
 *
 * Follows java/lang/VirtualThread.java, and JavaThread::_vthread in runtime/javaThread.hpp. */
#pragma once

#include "daemon/resolver/runtimes/hotspot/vm.h"

/* The text of the frame that stands for a virtual thread in a stack. `continuation` is the oop that its
 * ContinuationEntry held at time_ns. The text has the thread's name if it has one, and if no object can have moved
 * since then. It is a string of the catalog. */
const char *virtual_thread_label(struct vm *vm, uint64_t continuation, uint64_t time_ns);

/* Empties the cache of those texts. */
void virtual_threads_forget_labels(struct vm *vm);

/* The VirtualThread object that is mounted on the JavaThread at an address, or 0. `carrier` is that JavaThread's own
 * Thread object. */
uint64_t virtual_thread_mounted(struct vm *vm, uint64_t java_thread, uint64_t carrier);
