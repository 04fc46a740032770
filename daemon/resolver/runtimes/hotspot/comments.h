#pragma once

#include "daemon/resolver/runtimes/hotspot/blob.h"

/* Marks the entry points, handlers and safepoint polls in a compiled method's code, which must have its bytes, and
 * names what it calls. */
void comments_add(struct vm *vm, struct blob *blob, struct code *code, uint64_t time_ns);
