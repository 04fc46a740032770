/* Does what ZGC's load barrier does. ZGC keeps its state, the "colour", in some bits of each reference. It moves
 * objects while the program runs, and leaves the references to them stale until they are next loaded; meanwhile a
 * forwarding table has the new addresses.
 *
 * Follows gc/z/zAddress.hpp, zBarrier.inline.hpp and zForwarding.inline.hpp. JDK 21 has both the generational ZGC and,
 * in gc/x/, the earlier one. */
#pragma once

#include "daemon/resolver/runtimes/hotspot/vm.h"

struct zgc {
	bool is_generational;
	uint64_t good_mask_address; /* of the variable that holds the colour of references that are up to date */
	uint64_t offset_mask;       /* the bits of an address that give its offset in the heap */
	uint64_t granule_shift;     /* forwarding tables have one slot for each granule of the heap */
	uint64_t tables[2];         /* the slots of the young generation, or of the only one, and of the old one */
	struct vm_field range, alignment_shift, entries; /* of a ZForwarding */
	uint64_t forwarding_bytes;
	/* JDK 11 has no ZForwarding. Its slots are those of the page table, and a ZPage has its own entries. */
	struct vm_field page_forwarding, page_entries, page_entry_count;
};

/* Call it once the heap exists. Returns NULL, or the name of a field that this JVM lacks. */
const char *zgc_init(struct zgc *zgc, struct vm *vm);

/* The present address of the object that a reference stands for, or 0. */
uint64_t zgc_load(const struct zgc *zgc, struct vm *vm, uint64_t oop);
