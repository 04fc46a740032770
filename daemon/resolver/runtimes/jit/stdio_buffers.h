/* What a target has written to its streams but glibc has not yet passed to the kernel. */
#pragma once

#include "daemon/resolver/process/process.h"

/* Offers the pending bytes of each stream, until `take` returns true. It may keep the array by emptying it. */
void stdio_buffers_offer(struct process *process, bool (*take)(void *context, byte_vec *pending), void *context);
