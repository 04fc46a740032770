/* Recognises safepoint polls: the instructions at which compiled Java code checks whether the JVM wants the thread to
 * stop. Each architecture implements this in a file of its own. */
#pragma once

#include "daemon/resolver/runtimes/hotspot/blob.h"
#include "isa/isa.h"

#define SAFEPOINT_POLL "safepoint poll"

/* The annotation for the instruction at an offset in an nmethod's code if it is a safepoint poll, or else NULL. `bytes`
 * starts at that instruction, and `previous` holds the one before it. */
const char *safepoint_poll_at(const struct vm *vm, struct blob *blob, uint64_t offset, struct cursor bytes,
			      struct cursor previous, const struct decoded *instruction);
