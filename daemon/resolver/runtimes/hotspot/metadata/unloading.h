/* Tells when a JVM may have freed metadata: a Method, or the ConstantPool and the Symbols that name it.
 *
 * Metadata is freed only when a class is unloaded or redefined. The JVM counts each unloaded class before it frees it,
 * in its performance counter java.cls.unloadedClasses, and most collections unload none. Every collection is taken to
 * free metadata in a JVM that has no such counter (-XX:-UsePerfData), that has redefined a class, or whose libjvm.so is
 * stripped and so cannot tell whether it has.
 *
 * Follows services/classLoadingService.cpp, runtime/perfMemory.hpp and prims/jvmtiExport.hpp. */
#pragma once

#include "daemon/resolver/runtimes/hotspot/vm.h"

/* Starts out zeroed. */
struct unloading {
	uint64_t epoch;      /* metadata that was seen in use is not freed until this changes; 0 until the first poll */
	uint64_t changed_ns; /* when a poll last found a change */
	uint64_t polled_ns;  /* vm->polled_ns at the last poll */
	uint64_t counter;    /* the address of the counter's value, or 0 if collections stand in for it */
	uint64_t count;      /* of unloaded classes, or else of collections */
};

/* Updates `epoch`, unless that has been done since the last vm_poll(). */
void unloading_poll(struct unloading *unloading, struct vm *vm);

/* Whether metadata that was in use at time_ns stays until `epoch` changes. Pass 0 for metadata that need not be in use.
 * The JVM counts before it frees, so what was dead at the last change can go without another. */
bool unloading_spares(const struct unloading *unloading, uint64_t time_ns);

/* Where a PerfDataEntry keeps the fields that are needed to find a counter. */
struct perf_data_layout {
	struct vm_field entry_length, name_offset, data_offset;
};

/* The offset of a 64-bit counter's value in a run of PerfDataEntries, or -1. */
int64_t perf_data_find(const struct perf_data_layout *layout, struct cursor entries, const char *name);
