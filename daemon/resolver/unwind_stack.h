/* The unwind loop: turns a thread's registers and a copy of its stack into the locations of its callers, by asking the
 * runtimes for one frame at a time. */
#pragma once

#include "daemon/resolver/runtimes/unwind.h"

/* Appends to unwind->locations. Returns true if they reach the thread's outermost frame, and otherwise sets
 * unwind->truncation. */
bool unwind_stack(struct unwind *unwind);
