/* Tells from a sample's stack which Thread.State a Java thread was in. The state in a Thread object can be read only
 * some time after the sample, when the thread may have moved on; so the stack decides wherever it can, and the object
 * only chooses among the states that the stack allows.
 *
 * Follows JVM_Sleep and JVM_MonitorWait in prims/jvm.cpp, Unsafe_Park in prims/unsafe.cpp, and
 * runtime/objectMonitor.cpp. */
#pragma once

#include "daemon/resolver/runtimes/hotspot/threads/java_threads.h"

struct wait_site {
	enum java_state likely; /* the state if the Thread object does not say otherwise; it may be unknown */
	unsigned others;        /* a bit for each further state that the stack allows */
	bool is_object_wait;    /* BLOCKED there means that it has been notified, and waits for the monitor again */
};

/* `locations` is the stack, innermost first. `is_running` is the kernel's view, which includes waiting for a CPU. */
struct wait_site wait_site_find(const struct vm *vm, const u32_vec *locations, bool is_running);
