#pragma once

#include "daemon/messages.h"

/* Gives up everything but reading files as the target's user, and talking on the descriptors that it was started
 * with. It cannot be undone. */
int sandbox_enter(const struct identity *target, uint64_t memory_bytes);
