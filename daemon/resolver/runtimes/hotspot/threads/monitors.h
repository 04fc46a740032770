/* Finds what each Java thread of a snapshot waits for, and who holds that: a monitor that it is entering or has called
 * Object.wait() on, or the blocker that it gave to LockSupport.park().
 *
 * A thread that has to wait inflates the lock to an ObjectMonitor and points to that. So no object header is decoded
 * here, and the monitor table of compact headers is not needed. ObjectMonitor::_owner is one of these:
 *
 *   up to JDK 23   the JavaThread, or the address of a BasicLock on its stack
 *   from JDK 24    the Thread.tid of a platform or virtual thread
 *   from JDK 21    ANONYMOUS_OWNER, if another thread inflated the lock. The owner is then the thread that has the
 *                  object on its LockStack or, with -XX:LockingMode=1, ObjectMonitor::_stack_locker on its stack
 *
 * Follows runtime/objectMonitor.hpp, Threads::owning_thread_from_monitor() in runtime/threads.cpp, and
 * ThreadService::find_deadlocks_at_safepoint() in services/threadService.cpp. */
#pragma once

#include "daemon/resolver/profile/tasks.h"
#include "daemon/resolver/runtimes/hotspot/threads/java_threads.h"

/* Sets `awaited`, `awaited_owner` and `virtual_thread` of the JVM's threads, whose `java_state` must be set already.
 * The JVM keeps running, so it reads several times, and leaves out whatever differs between the reads. */
void monitors_describe_threads(struct vm *vm, const java_thread_vec *java, thread_vec *threads);
