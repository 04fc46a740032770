/* Finds the end of a thread's stack within a sample's copy of it, so that the memory beyond is neither queued nor
 * copied again. The build links the one stack_copy_ARCH.c of its architecture. */
#pragma once

#include "daemon/sampler/events/backend.h"

/* Cuts a sample's copy of the stack where the thread's stack ends, if that can be seen in it. Returns whether it did.
 */
bool stack_copy_trim(struct sample *sample);
