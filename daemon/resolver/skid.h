/* A precise event gives the address of the instruction that caused it, but the registers and the stack of an interrupt
 * that came a little later. Calls and returns may lie between the two. */
#pragma once

#include "daemon/resolver/runtimes/unwind.h"

/* The locations are the precise leaf, and then the frames that were unwound from `pc`. Takes out the frames that did
 * not lead to the leaf. Returns false if its callers cannot be told, and only the leaf is left. */
bool skid_repair_stack(struct unwind *unwind, uint64_t leaf_address, uint64_t pc);
