#pragma once

#include "daemon/resolver/runtimes/hotspot/blob.h"
#include "daemon/resolver/runtimes/hotspot/java_method.h"
#include "daemon/resolver/runtimes/runtime.h"

/* The JVM in a process, if an address lies in its code cache. */
struct vm *hotspot_vm_for(struct process *process, const struct mapping *mapping, uint64_t address);

/* The JVM in a process, or NULL. */
struct vm *hotspot_vm(struct process *process);

/* The location of a bytecode in a method that is being interpreted. */
uint32_t hotspot_interpreted_location(struct vm *vm, const struct java_method *method, uint64_t bytecode);

/* In frames_x86.c. */
enum unwind_step hotspot_unwind(struct unwind *unwind, const struct mapping *mapping);

extern const struct runtime hotspot_runtime;
