#pragma once

#include "daemon/sampler/events/backend.h"

/* Cuts a sample's copy of the stack where the thread's stack ends, if that can be seen in it. Returns whether it did.
 */
bool stack_copy_trim(struct sample *sample);
