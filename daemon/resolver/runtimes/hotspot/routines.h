/* The interpreter's pieces, the stub routines, and the stubs for virtual calls. */
#pragma once

#include "daemon/resolver/runtimes/hotspot/vm.h"

/* The routine at an address, or NULL. The lists are read again if they are older than time_ns, since the JVM keeps
 * adding to them. The routine is valid until the next call. */
struct routine *routines_find(struct vm *vm, uint64_t address, uint64_t time_ns);

/* The same, from the lists as they are. */
const struct routine *routines_at(const struct vm *vm, uint64_t address);
