/* Finds the inline allocations of an nmethod, and the class of each.
 *
 * Compiled code takes an object from its thread's TLAB by adding its size to the TLAB's top, comparing that with the
 * TLAB's end, and then writing the header. If there is no room, a slow path calls the JVM and rejoins the fast one.
 * Follows opto/macro.cpp and C1_MacroAssembler::try_allocate(). */
#pragma once

#include "daemon/resolver/runtimes/hotspot/explain/hot_nmethod.h"

/* Notes the class at the start of each, and fills code->allocations. That gets a row even if there is no allocation,
 * which tells a report that the code was searched. */
void allocations_explain(struct hot_nmethod *nmethod);
