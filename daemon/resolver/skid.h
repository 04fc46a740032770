/* Repairs the stacks of precise events (PEBS, IBS). Such a sample has the exact address of the instruction that caused
 * it, here called the leaf, but the registers and the stack of an interrupt that came a little later. In that gap, the
 * skid, the thread may have called or returned. */
#pragma once

#include "daemon/resolver/runtimes/unwind.h"

/* On entry, unwind->locations holds the leaf and then the frames that were unwound from `pc`. Removes the frames that
 * are not callers of the leaf. Returns false, and leaves only the leaf, if its callers cannot be known. */
bool skid_repair_stack(struct unwind *unwind, uint64_t leaf_address, uint64_t pc);
