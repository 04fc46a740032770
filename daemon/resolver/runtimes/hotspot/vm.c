#include "daemon/resolver/runtimes/hotspot/vm.h"

#include "common/os/clock.h"
#include "daemon/resolver/process/elf_mapping.h"

/* How long after attaching a change of the epoch counts among early_epoch_changes. */
#define CHURN_WINDOW_NS (250 * NS_PER_MS)
/* A JVM whose epoch has stood still for this long is taken not to be freeing code. */
#define QUIET_NS (2 * NS_PER_S)
/* A sweep takes milliseconds, so where the JVM does not tell, it is taken to be over after this long. */
#define SWEEP_NS NS_PER_S
/* Earlier releases may count a sweep as ended that they never began. */
#define FIRST_JDK_WITH_PAIRED_SWEEP_COUNTS 17
#define MAX_HEAPS 8

/* The start of a library's code. It is always mapped, so a failed read there means no access to the process's
 * memory. */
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
	if (!libjvm || libjvm->isa != isa_host())
		return NULL;
	if (process_read(process, bias + first_code_vaddr(libjvm), &byte, 1) < 0)
		return NULL;
	vm_symbols_find(libjvm, bias, vm->layout.symbols);
	process_cache_reads(process);
	_cleanup_(vm_structs_freep) struct vm_structs *tables = vm_structs_read(process, vm->layout.symbols);
	*ret_lacking = vm_layout_read(&vm->layout, process, tables);
	process_uncache_reads(process);
	if (*ret_lacking)
		return NULL;
	vm->process = process;
	vm->tables = take_ptr(tables);
	vm->catalog = &process->context->catalog;
	if (!vm->layout.gc.collected_heap.width || !vm->layout.gc.total_collections.width)
		vm_warn_lacking(vm, "what is read from Java objects, such as locks",
				"CollectedHeap::_total_collections");
	vm_poll(vm, UINT64_MAX);
	vm->epoch_changed_ns = vm->kept_from_ns = vm->collected_ns = vm->collected_in_sweep_ns = 0;
	vm->attached_ns = vm->polled_ns;
	return take_ptr(vm);
}

void vm_free(struct vm *vm)
{
	if (!vm)
		return;
	for (size_t part = 0; part < VM_PART_COUNT; part++)
		if (vm->part_states[part])
			vm->part_frees[part](vm->part_states[part]);
	vm_structs_free(vm->tables);
	vec_free(&vm->heaps);
	free(vm);
}

void *vm_part(struct vm *vm, enum vm_part part, void *(*make)(struct vm *vm), void (*release)(void *state))
{
	if (!vm->part_states[part]) {
		vm->part_states[part] = make(vm);
		vm->part_frees[part] = release;
	}
	return vm->part_states[part];
}

void vm_warn_lacking(struct vm *vm, const char *feature, const char *names)
{
	catalog_warn(vm->catalog, "unknown-jvm", catalog_string(vm->catalog, feature),
		     "The profile lacks %s, because this JVM does not describe %.*s.", feature,
		     (int)strcspn(names, " "), names);
}

bool vm_has_epoch(const struct vm *vm)
{
	return vm->layout.symbols[VM_SWEEP_COUNT] || vm->layout.symbols[VM_GC_EPOCH];
}

bool vm_is_freeing_code(const struct vm *vm)
{
	return vm->epoch_changed_ns != 0 && vm->polled_ns < vm->epoch_changed_ns + QUIET_NS;
}

/* Up to JDK 19, an nmethod is freed only after a later sweep finds it on no stack, so an unchanged
 * NMethodSweeper::_traversals proves that sampled code is still there. From JDK 20, CodeCache::_gc_epoch proves the
 * same. With neither symbol, this gives another readable address, so that a poll still notices the JVM's exit. */
static uint64_t epoch_address(const struct vm_layout *layout)
{
	if (layout->symbols[VM_SWEEP_COUNT])
		return layout->symbols[VM_SWEEP_COUNT];
	if (layout->symbols[VM_GC_EPOCH])
		return layout->symbols[VM_GC_EPOCH];
	return layout->symbols[VM_STRUCTS];
}

/* Up to JDK 19, one sweep makes an nmethod a zombie and only the next frees it
 * (NMethodSweeper::process_compiled_method). A zombie does not run, so a single sweep frees nothing that has run since
 * the last one ended. For OSR nmethods, see valid_after() in code_cache.c. */
uint64_t vm_kept_from_ns(const struct vm *vm, uint64_t epoch, uint64_t now_ns)
{
	if (!vm->layout.symbols[VM_SWEEP_COUNT] || epoch != vm->epoch + 1)
		return now_ns;
	if (vm->swept_ns)
		return vm->swept_ns;
	uint64_t last_sweep_ns = MAX(vm->epoch_changed_ns, vm->attached_ns);
	return MIN(last_sweep_ns + SWEEP_NS, now_ns);
}

/* NMethodSweeper::sweep() adds 1 to the sweep count as it begins, and to _total_nof_code_cache_sweeps as it ends. */
static void poll_end_of_sweep(struct vm *vm)
{
	uint64_t address = vm->layout.symbols[VM_ENDED_SWEEPS], ended;
	if (vm->swept_ns || !address || !vm->layout.symbols[VM_SWEEP_COUNT] ||
	    vm->layout.major_version < FIRST_JDK_WITH_PAIRED_SWEEP_COUNTS)
		return;
	if (process_read(vm->process, address, &ended, sizeof(ended)) == 0 && ended == vm->epoch)
		vm->swept_ns = now_ns();
}

void vm_poll(struct vm *vm, uint64_t time_ns)
{
	if (vm->polled_ns > time_ns || vm->is_gone)
		return;
	const struct vm_layout *layout = &vm->layout;
	uint64_t now = now_ns(), epoch = 0;
	if (!vm->collected_heap)
		vm->collected_heap = vm_read(vm, layout->gc.collected_heap, 0);
	uint64_t heap = vm->collected_heap;
	/* Without a CollectedHeap to ask, the time stands in for the count, so that every poll assumes a collection. */
	uint64_t collections = heap ? vm_read(vm, layout->gc.total_collections, heap) : now;
	if (process_read(vm->process, epoch_address(layout), &epoch, sizeof(epoch)) < 0) {
		vm->is_gone = true;
		return;
	}
	epoch = vm_has_epoch(vm) ? epoch : collections;
	if (epoch != vm->epoch) {
		uint64_t changed_ns = now_ns();
		vm->kept_from_ns = vm_kept_from_ns(vm, epoch, changed_ns);
		vm->epoch_changed_ns = changed_ns;
		vm->swept_ns = 0;
	}
	if (epoch != vm->epoch && now < vm->attached_ns + CHURN_WINDOW_NS)
		vm->early_epoch_changes++;
	if (collections != vm->collections)
		vm->collected_ns = now_ns();
	if (collections != vm->collections && !vm->swept_ns)
		vm->collected_in_sweep_ns = vm->collected_ns;
	vm->epoch = epoch;
	vm->collections = collections;
	vm->polled_ns = now;
	poll_end_of_sweep(vm);
}

bool vm_has_same_epoch(const struct vm *vm)
{
	uint64_t epoch;
	if (!vm_has_epoch(vm) || process_read(vm->process, epoch_address(&vm->layout), &epoch, sizeof(epoch)) < 0)
		return false;
	return epoch == vm->epoch;
}

static void add_heap(struct vm *vm, uint64_t address)
{
	const struct vm_layout *layout = &vm->layout;
	struct code_heap heap = {
		.low = vm_read(vm, layout->code_heap.low, address + layout->code_heap.memory.place),
		.high_boundary = vm_read(vm, layout->code_heap.high_boundary, address + layout->code_heap.memory.place),
		.segmap = vm_read(vm, layout->code_heap.low, address + layout->code_heap.segmap.place),
		.log2_segment_size = (unsigned)vm_read(vm, layout->code_heap.log2_segment_size, address),
	};
	if (heap.low && heap.low < heap.high_boundary && heap.segmap && heap.log2_segment_size >= 4 &&
	    heap.log2_segment_size <= 12)
		vec_add(&vm->heaps, heap);
}

const struct code_heap *vm_heap_of(struct vm *vm, uint64_t address)
{
	const struct vm_layout *layout = &vm->layout;
	/* A starting JVM has no heaps yet. JDK 8 has one, and later releases a GrowableArray that begins with its
	 * length. */
	if (vm->heaps.count == 0 && layout->code_cache.heaps.width) {
		uint64_t list = vm_read(vm, layout->code_cache.heaps, 0);
		uint64_t items = vm_read(vm, layout->code_cache.heaps_data, list);
		uint32_t count = (uint32_t)vm_read_word(vm->process, list);
		for (uint32_t i = 0; i < MIN(count, MAX_HEAPS); i++)
			add_heap(vm, vm_read_word(vm->process, items + i * sizeof(uint64_t)));
	} else if (vm->heaps.count == 0) {
		add_heap(vm, vm_read(vm, layout->code_cache.heap, 0));
	}
	vec_foreach(heap, &vm->heaps)
		if (address >= heap->low && address < heap->high_boundary)
			return heap;
	return NULL;
}

int vm_copy_find(struct vm_copy copy, uint64_t address, size_t size, struct cursor *ret)
{
	if (!copy.bytes.at || cursor_skip(&copy.bytes, address - copy.address) < 0)
		return -ENOENT;
	return cursor_take(&copy.bytes, size, ret) < 0 ? -ENOENT : 0;
}

int vm_copy_read(const struct vm *vm, struct vm_copy copy, uint64_t address, void *buffer, size_t size)
{
	struct cursor bytes;
	if (vm_copy_find(copy, address, size, &bytes) < 0)
		return process_read(vm->process, address, buffer, size);
	return cursor_copy(&bytes, buffer, size);
}

int vm_read_unsigned5(const struct vm *vm, struct cursor *input, uint32_t *ret)
{
	enum {
		FIRST_JDK_WITHOUT_ZERO_BYTES = 20,
		FIRST_CONTINUATION_BYTE = 192,
		MAX_BYTES = 5
	};
	/* From JDK 20 the encoding never uses a zero byte, so each byte is stored plus one. */
	uint32_t value = 0, excluded = vm->layout.major_version >= FIRST_JDK_WITHOUT_ZERO_BYTES;
	for (unsigned i = 0; i < MAX_BYTES; i++) {
		uint8_t byte;
		if (cursor_read(input, &byte) < 0 || byte < excluded)
			return -EBADMSG;
		value += (byte - excluded) << 6 * i;
		if (byte < FIRST_CONTINUATION_BYTE)
			break;
	}
	*ret = value;
	return 0;
}
