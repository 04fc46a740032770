/* The [truncated] marker at the root of a stack that is not whole. The profile has one such placeholder for each cause,
 * with a caveat that explains it, and that gives advice only if following it would help. */
#pragma once

#include "daemon/resolver/runtimes/unwind.h"
#include "daemon/stack_record.h"

/* The location of the marker for a walk that has ended with unwind->truncation. */
uint32_t truncation_locate(const struct unwind *unwind, const struct stack_record *record);
