#include "daemon/resolver/runtimes/hotspot/vm.h"

#include "common/os/clock.h"
#include "daemon/resolver/process/elf_mapping.h"
#include "daemon/resolver/runtimes/hotspot/blob.h"
#include "daemon/resolver/runtimes/hotspot/java_method.h"

#define CHURN_WINDOW_NS (250 * NS_PER_MS)
#define MAX_HEAPS 8

/* An address that is sure to be mapped, with which to try whether the memory can be read. */
static uint64_t first_code_vaddr(const struct elf_file *file)
{
	vec_foreach(segment, &file->segments)
		if (segment->p_type == PT_LOAD && segment->p_flags & PF_X)
			return segment->p_vaddr;
	return 0;
}

struct vm *vm_attach(struct process *process, const char **ret_lacking)
{
	_cleanup_free_ struct vm *vm = xcalloc(1, sizeof(*vm));
	uint8_t byte;
	*ret_lacking = NULL;
	uint64_t bias;
	const struct elf_file *libjvm = elf_mapping_find_library(process, "libjvm.so", &bias);
	if (!libjvm || libjvm->is_32_bit || process_read(process, bias + first_code_vaddr(libjvm), &byte, 1) < 0)
		return NULL;
	vm_symbols_find(libjvm, bias, vm->layout.symbols);
	process_cache_reads(process);
	*ret_lacking = vm_layout_read(&vm->layout, process);
	process_uncache_reads(process);
	if (*ret_lacking)
		return NULL;
	vm->process = process;
	vm->catalog = &process->context->catalog;
	vm_look(vm, UINT64_MAX);
	vm->changed_ns = vm->collected_ns = 0;
	vm->attached_ns = vm->looked_ns;
	return take_ptr(vm);
}

void vm_free(struct vm *vm)
{
	if (!vm)
		return;
	vec_foreach(blob, &vm->blobs)
		blob_free(*blob);
	for (size_t i = 0; i < vm->methods.capacity; i++)
		java_method_free((struct java_method *)vm->methods.slots[i].value);
	map_clear(&vm->methods);
	vec_free(&vm->heaps);
	vec_free(&vm->blobs);
	vec_free(&vm->routines);
	free(vm);
}

bool vm_has_epoch(const struct vm *vm)
{
	return vm->layout.symbols[VM_SWEEPS] || vm->layout.symbols[VM_GC_EPOCH];
}

void vm_look(struct vm *vm, uint64_t time_ns)
{
	if (vm->looked_ns > time_ns || vm->is_gone)
		return;
	/* The sweeper frees nothing that it has not missed on every stack since; without it, the collector does both.
	 */
	const struct vm_layout *layout = &vm->layout;
	uint64_t now = now_ns(), heap = vm_read(vm, layout->gc.heap, 0), epoch = 0;
	uint64_t collections = heap ? vm_read(vm, layout->gc.collections, heap) : now;
	uint64_t counter = layout->symbols[layout->symbols[VM_SWEEPS] ? VM_SWEEPS
					   : vm_has_epoch(vm)         ? VM_GC_EPOCH
								      : VM_STRUCTS];
	if (process_read(vm->process, counter, &epoch, sizeof(epoch)) < 0) {
		vm->is_gone = true;
		return;
	}
	epoch = vm_has_epoch(vm) ? epoch : collections;
	if (epoch != vm->epoch)
		vm->changed_ns = now_ns();
	if (epoch != vm->epoch && now < vm->attached_ns + CHURN_WINDOW_NS)
		vm->early_changes++;
	if (collections != vm->collections)
		vm->collected_ns = now_ns();
	vm->epoch = epoch;
	vm->collections = collections;
	vm->looked_ns = now;
}

static void add_heap(struct vm *vm, uint64_t address)
{
	const struct vm_layout *layout = &vm->layout;
	struct code_heap heap = {
		.low = vm_read(vm, layout->heap.low, address + layout->heap.memory.place),
		.end = vm_read(vm, layout->heap.end, address + layout->heap.memory.place),
		.map = vm_read(vm, layout->heap.low, address + layout->heap.map.place),
		.segment_bits = (unsigned)vm_read(vm, layout->heap.segment_bits, address),
	};
	if (heap.low && heap.low < heap.end && heap.map && heap.segment_bits >= 4 && heap.segment_bits <= 12)
		vec_add(&vm->heaps, heap);
}

const struct code_heap *vm_heap_of(struct vm *vm, uint64_t address)
{
	const struct vm_layout *layout = &vm->layout;
	if (vm->heaps.count == 0 && layout->heap.list.width) {
		uint64_t list = vm_read(vm, layout->heap.list, 0), items = vm_read(vm, layout->heap.list_items, list);
		uint32_t count = (uint32_t)vm_read_word(vm->process, list);
		for (uint32_t i = 0; i < MIN(count, MAX_HEAPS); i++)
			add_heap(vm, vm_read_word(vm->process, items + i * sizeof(uint64_t)));
	} else if (vm->heaps.count == 0) {
		add_heap(vm, vm_read(vm, layout->heap.single, 0));
	}
	vec_foreach(heap, &vm->heaps)
		if (address >= heap->low && address < heap->end)
			return heap;
	return NULL;
}

int vm_read_number(const struct vm *vm, struct cursor *input, uint32_t *ret)
{
	enum {
		FIRST_WITHOUT_ZERO_BYTES = 20,
		CONTINUES = 192,
		MAX_BYTES = 5
	};
	uint32_t value = 0, excluded = vm->layout.major_version >= FIRST_WITHOUT_ZERO_BYTES;
	for (unsigned i = 0; i < MAX_BYTES; i++) {
		uint8_t byte;
		if (cursor_read(input, &byte) < 0 || byte < excluded)
			return -EBADMSG;
		value += (byte - excluded) << 6 * i;
		if (byte < CONTINUES)
			break;
	}
	*ret = value;
	return 0;
}
