/* Annotates the instructions of an nmethod for the listing, as -XX:+PrintAssembly does. */
#pragma once

#include "daemon/resolver/runtimes/hotspot/blob.h"

/* Labels the entry points, handlers and safepoint polls of an nmethod, and names its branch targets. `code` is its
 * entry in the catalog, and must hold its bytes. */
void annotations_add(struct vm *vm, struct blob *blob, struct code *code, uint64_t time_ns);
