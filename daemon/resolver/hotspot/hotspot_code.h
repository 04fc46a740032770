#pragma once

#include "daemon/resolver/hotspot/blob.h"
#include "daemon/resolver/sources.h"

/* The JVM in a process, if an address lies in its code cache. */
struct vm *hotspot_vm_for(struct process *process, const struct mapping *mapping, uint64_t address);
