/* Reads what a target has written to its stdio streams but not yet flushed, because a JIT compiler's newest jitdump
 * records can wait there for a long time. It walks glibc's list of open FILEs, _IO_list_all, in the target's memory.
 * Other C libraries, static programs and 32-bit processes are not supported. */
#pragma once

#include "daemon/resolver/process/process.h"

/* Calls `take` with the unflushed bytes of each stream, until it returns true. `take` may keep the array, and must then
 * set pending->items to NULL. */
void stdio_buffers_offer(struct process *process, bool (*take)(void *context, byte_vec *pending), void *context);
