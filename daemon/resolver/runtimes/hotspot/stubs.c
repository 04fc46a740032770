#include "daemon/resolver/runtimes/hotspot/stubs.h"

#include "common/os/clock.h"

#define MAX_STUBS 65536
#define MAX_STUB_BYTES MIB
#define MAX_VTABLE_STUB_BYTES 256
#define VTABLE_STUB_LISTS 256 /* the buckets of VtableStubs::_table */
/* Limits how often the JVM's lists are read. Some code is in none of them, and each sample there would cause a read. */
#define REREAD_INTERVAL_NS (200 * NS_PER_MS)
/* Bounds the reads in a JVM whose interpreter never looks finished. Few samples come before a real one is. */
#define MAX_EARLY_READS 32

static void add(struct vm *vm, stub_vec *found, uint64_t start, uint64_t end, const char *name)
{
	if (end > start && end - start <= MAX_STUB_BYTES && vm_heap_of(vm, start))
		vec_add(found, { start, end, catalog_string(vm->catalog, name), NULL });
}

/* AbstractInterpreter::_code is a StubQueue: InterpreterCodelets back to back, each a header followed by its code.
 * Returns whether they are all there: the last is that of the last bytecode in JDK 8, and of deoptimization later. */
static bool read_codelets(struct vm *vm, stub_vec *found)
{
	bool has_last_bytecode = false, has_deoptimization = false;
	const __typeof__(vm->layout.interpreter) *fields = &vm->layout.interpreter;
	uint64_t queue = vm_read(vm, fields->code, 0), buffer = vm_read(vm, fields->stub_buffer, queue);
	uint64_t end = buffer + vm_read(vm, fields->queue_end, queue);
	uint64_t at = buffer + vm_read(vm, fields->queue_begin, queue);
	for (int i = 0; i < MAX_STUBS && queue && at < end; i++) {
		char name[96];
		uint64_t size = vm_read(vm, fields->codelet_size, at);
		if (size == 0)
			break;
		if (!vm_read_text(vm->process, vm_read(vm, fields->codelet_description, at), name, sizeof(name)))
			break;
		has_last_bytecode |= strstr(name, "shouldnotreachhere") != NULL;
		has_deoptimization |= strstr(name, "deoptimization") != NULL;
		add(vm, found, at + fields->codelet_bytes, at + size, name);
		at += size;
	}
	return has_last_bytecode && has_deoptimization;
}

/* Walks StubCodeDesc::_list. vmStructs does not describe StubCodeDesc, so its layout is assumed, and the result is kept
 * only if the "call_stub" in it contains StubRoutines::_call_stub_return_address, which vmStructs does give. */
static void read_stub_routines(struct vm *vm, stub_vec *found)
{
	struct {
		uint64_t next, group, name, rest[3];
	} node = { .next = vm_read_word(vm->process, vm->layout.symbols[VM_STUB_LIST]) };
	uint64_t call_stub_return = vm_read(vm, vm->layout.interpreter.call_stub_return_address, 0);
	size_t before = found->count;
	bool is_confirmed = false;
	for (int i = 0; i < MAX_STUBS && node.next; i++) {
		if (process_read(vm->process, node.next, &node, sizeof(node)) < 0)
			break;
		/* JDK 8 has StubCodeDesc::_index before _begin and _end. An index is never an address in the code
		 * cache. */
		const uint64_t *bounds = node.rest + !vm_heap_of(vm, node.rest[0]);
		char name[96];
		if (!vm_read_text(vm->process, node.name, name, sizeof(name)))
			continue;
		add(vm, found, bounds[0], bounds[1], name);
		is_confirmed |=
			strstr(name, "call_stub") && call_stub_return > bounds[0] && call_stub_return < bounds[1];
	}
	if (!is_confirmed)
		found->count = before;
}

/* A VtableStub is a header followed by its code, whose size it does not record. read_all() trims the end given here. */
static void read_vtable_stubs(struct vm *vm, stub_vec *found)
{
	struct {
		uint64_t next;
		int16_t index, exception_offsets[2];
		uint8_t is_vtable;
	} node;
	uint64_t lists[VTABLE_STUB_LISTS];
	if (process_read(vm->process, vm->layout.symbols[VM_VTABLE_STUBS], lists, sizeof(lists)) < 0)
		return;
	for (size_t i = 0, total = 0; i < VTABLE_STUB_LISTS; i++) {
		for (uint64_t at = lists[i]; at && total < MAX_STUBS; at = node.next) {
			total++;
			if (process_read(vm->process, at, &node, sizeof(node)) < 0)
				break;
			if (node.is_vtable <= 1)
				add(vm, found, at + sizeof(node), at + MAX_VTABLE_STUB_BYTES,
				    node.is_vtable ? "vtable stub" : "itable stub");
		}
	}
}

static struct stub *find(const stub_vec *sorted, uint64_t address)
{
	size_t below = vec_partition_point(sorted, it->start <= address);
	return below > 0 && address < sorted->items[below - 1].end ? &sorted->items[below - 1] : NULL;
}

static void read_all(struct stubs *stubs)
{
	struct vm *vm = stubs->vm;
	stub_vec found = { 0 };
	stubs->read_ns = now_ns();
	process_cache_reads(vm->process);
	stubs->has_codelets |= read_codelets(vm, &found);
	stubs->early_reads += !stubs->has_codelets;
	read_stub_routines(vm, &found);
	read_vtable_stubs(vm, &found);
	process_uncache_reads(vm->process);
	vec_sort(&found, compare_u64);
	for (size_t i = 0; i < found.count; i++) {
		struct stub *stub = &found.items[i];
		if (i + 1 < found.count)
			stub->end = MIN(stub->end, found.items[i + 1].start);
		/* A stub that was read before keeps its entry in the catalog, so that its samples stay together. */
		const struct stub *known = find(&stubs->sorted, stub->start);
		if (known && known->start == stub->start && known->name == stub->name && known->end >= stub->end)
			stub->code = known->code;
	}
	/* The JVM never frees stubs, so a shorter list means that the read failed, as it does once the JVM has
	 * exited. */
	if (found.count < stubs->sorted.count) {
		vec_free(&found);
		return;
	}
	vec_free(&stubs->sorted);
	stubs->sorted = found;
}

void stubs_load(struct stubs *stubs)
{
	if (!stubs->has_codelets && stubs->early_reads < MAX_EARLY_READS)
		read_all(stubs);
}

struct stub *stubs_find(struct stubs *stubs, uint64_t address, uint64_t time_ns)
{
	stubs_load(stubs);
	struct stub *stub = find(&stubs->sorted, address);
	if (stub || time_ns < stubs->read_ns + REREAD_INTERVAL_NS)
		return stub;
	read_all(stubs);
	return find(&stubs->sorted, address);
}

const struct stub *stubs_peek(const struct stubs *stubs, uint64_t address)
{
	return find(&stubs->sorted, address);
}

void stubs_collect(struct stubs *stubs, struct marks *marks)
{
	vec_foreach(stub, &stubs->sorted) {
		marks_keep_string(marks, stub->name);
		if (!marks_has_code(marks, stub->code))
			stub->code = NULL;
	}
}

void stubs_clear(struct stubs *stubs)
{
	for (size_t i = 0; i < stubs->frame_rules.capacity; i++)
		free((void *)(uintptr_t)stubs->frame_rules.slots[i].value);
	map_clear(&stubs->frame_rules);
	vec_free(&stubs->sorted);
}
