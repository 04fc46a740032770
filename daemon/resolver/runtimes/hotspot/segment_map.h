/* Finds the HeapBlock around an address in a CodeHeap, from copies of the heap's segment map. The map has one byte for
 * each segment, which says how many segments to step back towards the block's start.
 *
 * Follows CodeHeap::find_start() in memory/heap.cpp. */
#pragma once

#include "daemon/resolver/runtimes/hotspot/vm.h"

#define MAX_BLOB_BYTES (64 * MIB)

/* The pieces of one JVM's segment maps that have been read. All zeroes has none. */
struct segment_maps {
	struct map pieces; /* by their addresses in the JVM */
};

struct heap_block {
	uint64_t address, end;
	uint64_t seen_ns; /* the oldest of the copies that showed it */
};

/* Returns false if the address is in no block. It uses copies from since_ns on, so the block may be gone by now, and
 * only its header can tell. A block's end is not looked for further than max_bytes from its start. */
bool segment_maps_find(struct segment_maps *maps, struct vm *vm, uint64_t address, uint64_t since_ns,
		       uint64_t max_bytes, struct heap_block *ret);

void segment_maps_clear(struct segment_maps *maps);
