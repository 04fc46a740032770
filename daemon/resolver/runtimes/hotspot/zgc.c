#include "daemon/resolver/runtimes/hotspot/zgc.h"

#define MAX_HEAP_STRUCT_BYTES (256 * KIB)
#define MAX_PROBES 256 /* a forwarding table is at most half full, so its runs of entries are short */

/* The colour of a generational reference. One of the four "remapped" bits is set, and the address begins above it. */
#define REMAPPED_SHIFT 12
#define REMAPPED_MASK 0xf000U
#define REMEMBERED_MASK 0x30U

/* In the earlier ZGC, the bits above the offset are marked0, marked1, remapped and finalizable. */
#define REMAPPED_ABOVE_OFFSET 4

enum generation {
	YOUNG,
	OLD
};

/* The earlier ZGC's names begin with X in JDK 21, and with Z before. */
static struct vm_field find_field(const struct zgc *zgc, struct vm *vm, const char *type, const char *field)
{
	_cleanup_free_ char *names =
		xasprintf("X%s::%s X%s::_X%s Z%s::%s Z%s::_Z%s", type, field, type, field, type, field, type, field);
	return vm_structs_field(vm->tables, zgc->is_generational ? strstr(names, " Z") + 1 : names);
}

/* vmStructs does not describe the two ZGenerations, which lie inside the ZHeap. Each has its id, pointers to the heap's
 * page allocator and page table, and then its forwarding table, which is a size and a pointer. */
static void find_generations(struct zgc *zgc, struct vm *vm, uint64_t heap)
{
	uint64_t allocator = heap + find_field(zgc, vm, "Heap", "_page_allocator").place;
	uint64_t pages = heap + find_field(zgc, vm, "Heap", "_page_table").place;
	size_t size = MIN(vm_structs_size(vm->tables, "ZHeap"), MAX_HEAP_STRUCT_BYTES);
	_cleanup_free_ uint8_t *bytes = xcalloc(1, size + 1);
	struct cursor input = cursor_of(bytes, process_read_some(vm->process, heap, bytes, size));
	struct {
		uint8_t id;
		uint64_t allocator, pages, slot_count, slots;
	} found;
	for (size_t at = 0; cursor_peek(input, at, &found) == 0; at += sizeof(uint64_t))
		if (found.allocator == allocator && found.pages == pages && found.id <= OLD &&
		    found.slot_count - 1 <= zgc->offset_mask >> zgc->granule_shift)
			zgc->tables[found.id] = found.slots;
}

static void find_page_table(struct zgc *zgc, struct vm *vm, uint64_t heap)
{
	uint64_t table = heap + vm_structs_field(vm->tables, "ZHeap::_pagetable").place;
	zgc->tables[YOUNG] = vm_read(vm, vm_structs_field(vm->tables, "ZAddressRangeMapForPageTable::_map"), table);
	zgc->page_forwarding = vm_structs_field(vm->tables, "ZPage::_forwarding");
	zgc->page_entries = vm_structs_field(vm->tables, "ZForwardingTable::_table");
	zgc->page_entry_count = vm_structs_field(vm->tables, "ZForwardingTable::_size");
}

const char *zgc_init(struct zgc *zgc, struct vm *vm)
{
	/* JDK 21 makes ZGC generational on request. JDK 25 has no other ZGC, and no flag for it. */
	zgc->is_generational = vm_structs_flag(vm->tables, "ZGenerational", vm->layout.major_version > 21);
	uint64_t globals = vm_read(vm, find_field(zgc, vm, "GlobalsForVMStructs", "_instance_p"), 0);
	const char *good_mask = zgc->is_generational ? "PointerLoadGoodMask" : "AddressGoodMask";
	zgc->good_mask_address = vm_read(vm, find_field(zgc, vm, "GlobalsForVMStructs", good_mask), globals);
	if (!zgc->good_mask_address)
		return "ZGlobalsForVMStructs";
	struct vm_field offset_mask = find_field(zgc, vm, "GlobalsForVMStructs", "AddressOffsetMask");
	zgc->offset_mask = offset_mask.width ? vm_read_word(vm->process, vm_read(vm, offset_mask, globals))
					     : (uint64_t)vm_structs_constant(vm->tables, "ZAddressOffsetMask", 0);
	zgc->granule_shift = (uint64_t)vm_structs_constant(vm->tables, "ZGranuleSizeShift", 21) % 64;
	zgc->range = find_field(zgc, vm, "Forwarding", "_virtual");
	zgc->alignment_shift = find_field(zgc, vm, "Forwarding", "_object_alignment_shift");
	zgc->entries = find_field(zgc, vm, "Forwarding", "_entries");
	zgc->forwarding_bytes =
		vm_structs_size(vm->tables, zgc->is_generational ? "ZForwarding" : "XForwarding ZForwarding");

	uint64_t heap =
		vm_read(vm, vm->layout.gc.collected_heap, 0) + find_field(zgc, vm, "CollectedHeap", "_heap").place;
	struct vm_field table = find_field(zgc, vm, "Heap", "_forwarding_table");
	if (zgc->is_generational)
		find_generations(zgc, vm, heap);
	else if (table.width)
		zgc->tables[YOUNG] =
			vm_read(vm, find_field(zgc, vm, "GranuleMapForForwarding", "_map"), heap + table.place);
	else
		find_page_table(zgc, vm, heap);
	if (!zgc->tables[YOUNG] || (zgc->is_generational && !zgc->tables[OLD]))
		return "ZForwardingTable";
	return zgc->offset_mask ? NULL : "ZAddressOffsetMask";
}

/* The ZForwarding of the page that holds an address, or 0 if that page's objects were not moved. */
static uint64_t find_forwarding(const struct zgc *zgc, struct vm *vm, enum generation generation, uint64_t address)
{
	uint64_t granule = (address & zgc->offset_mask) >> zgc->granule_shift;
	if (!zgc->tables[generation])
		return 0;
	return vm_read_word(vm->process, zgc->tables[generation] + granule * sizeof(uint64_t));
}

/* Thomas Wang's hash of 32 bits, by which ZGC places its entries. */
static uint32_t hash_index(uint32_t key)
{
	key = ~key + (key << 15);
	key ^= key >> 12;
	key *= 5;
	key ^= key >> 4;
	key *= 2057;
	return key ^ key >> 16;
}

/* An open hash table follows a ZForwarding. An object that it lacks has not been moved yet. */
static uint64_t forward(const struct zgc *zgc, struct vm *vm, uint64_t forwarding, uint64_t address)
{
	enum {
		POPULATED = 1,
		TO_OFFSET_SHIFT = 1,
		FROM_INDEX_SHIFT = 46
	};
	if (!forwarding)
		return address;
	uint64_t offset = address & zgc->offset_mask;
	uint64_t index =
		(offset - vm_read(vm, zgc->range, forwarding)) >> vm_read(vm, zgc->alignment_shift, forwarding) % 64;
	uint64_t slot_mask = vm_read(vm, zgc->entries, forwarding) - 1;
	for (uint64_t i = 0; i < MAX_PROBES; i++) {
		uint64_t slot = (hash_index((uint32_t)index) + i) & slot_mask;
		uint64_t entry = vm_read_word(vm->process, forwarding + zgc->forwarding_bytes + slot * sizeof(entry));
		if (!(entry & POPULATED))
			return address;
		if (entry >> FROM_INDEX_SHIFT == index)
			return address - offset + ((entry & ((1ULL << FROM_INDEX_SHIFT) - 1)) >> TO_OFFSET_SHIFT);
	}
	return 0;
}

/* As forward(), for JDK 11. `page_entry` is the address of a ZPage, plus 1 if its objects are being moved. Only small
 * pages are followed, which fill one granule and hold the objects of up to 256 KiB. */
static uint64_t forward_in_page(const struct zgc *zgc, struct vm *vm, uint64_t page_entry, uint64_t address)
{
	enum {
		RELOCATING = 1,
		ALIGNMENT_SHIFT = 3,
		FROM_INDEX_SHIFT = 42
	};
	if (!(page_entry & RELOCATING))
		return address;
	uint64_t table = page_entry - RELOCATING + zgc->page_forwarding.place;
	uint64_t entries = vm_read(vm, zgc->page_entries, table);
	uint64_t slot_mask = vm_read(vm, zgc->page_entry_count, table) - 1;
	uint64_t index = address % (1ULL << zgc->granule_shift) >> ALIGNMENT_SHIFT;
	for (uint64_t i = 0; entries && i < MAX_PROBES; i++) {
		uint64_t slot = (hash_index((uint32_t)index) + i) & slot_mask;
		uint64_t entry = vm_read_word(vm->process, entries + slot * sizeof(entry));
		if (entry == UINT64_MAX)
			return address;
		if (entry >> FROM_INDEX_SHIFT == index)
			return (address & ~zgc->offset_mask) | (entry & zgc->offset_mask);
	}
	return 0;
}

/* Which of the four remapped bits is set tells, in its own low bit, after which young collection the reference was last
 * brought up to date, and in its high bit after which old one. */
static uint64_t load_generational(const struct zgc *zgc, struct vm *vm, uint64_t oop, uint64_t good_mask)
{
	/* The oops of nmethods and of frames have no colour. */
	if (oop >> __builtin_popcountll(zgc->offset_mask) % 64 == 1)
		return oop;
	if (!(oop & REMAPPED_MASK) || !(good_mask & REMAPPED_MASK))
		return 0;
	int remapped = __builtin_ctzll(oop & REMAPPED_MASK) - REMAPPED_SHIFT;
	int missed = remapped ^ (__builtin_ctzll(good_mask & REMAPPED_MASK) - REMAPPED_SHIFT);
	uint64_t address = oop >> (REMAPPED_SHIFT + remapped + 1), forwarding = 0;
	if (!address)
		return 0;
	bool missed_young = missed & 1 << YOUNG, missed_old = missed & 1 << OLD;
	bool is_old_to_old = missed_old && (oop & REMEMBERED_MASK) == REMEMBERED_MASK;
	if (missed_young && !is_old_to_old)
		forwarding = find_forwarding(zgc, vm, YOUNG, address);
	if (missed_old && !forwarding)
		forwarding = find_forwarding(zgc, vm, OLD, address);
	return forward(zgc, vm, forwarding, address);
}

uint64_t zgc_load(const struct zgc *zgc, struct vm *vm, uint64_t oop)
{
	uint64_t good_mask = vm_read_word(vm->process, zgc->good_mask_address);
	if (zgc->is_generational)
		return load_generational(zgc, vm, oop, good_mask);
	/* The earlier ZGC maps the heap once for each colour, so a reference is an address as it is. */
	uint64_t address = (oop & zgc->offset_mask) | good_mask;
	if (oop & (good_mask | (zgc->offset_mask + 1) * REMAPPED_ABOVE_OFFSET))
		return address;
	uint64_t forwarding = find_forwarding(zgc, vm, YOUNG, address);
	if (zgc->page_forwarding.width)
		return forward_in_page(zgc, vm, forwarding, address);
	return forward(zgc, vm, forwarding, address);
}
