#include "daemon/resolver/runtimes/hotspot/routines.h"

#include "common/os/clock.h"

#define MAX_ROUTINES 65536
#define MAX_ROUTINE_BYTES MIB
#define MAX_VTABLE_STUB_BYTES 256
#define VTABLE_STUB_LISTS 256
/* Code that is in no list would otherwise have them read at every look. */
#define REREAD_INTERVAL_NS (200 * NS_PER_MS)

static void add(struct vm *vm, routine_vec *found, uint64_t start, uint64_t end, const char *name)
{
	if (end > start && end - start <= MAX_ROUTINE_BYTES && vm_heap_of(vm, start))
		vec_add(found, { start, end, catalog_string(vm->catalog, name), NULL });
}

static void read_interpreter(struct vm *vm, routine_vec *found)
{
	const __typeof__(vm->layout.interpreter) *fields = &vm->layout.interpreter;
	uint64_t queue = vm_read(vm, fields->queue, 0), buffer = vm_read(vm, fields->buffer, queue);
	uint64_t end = buffer + vm_read(vm, fields->end, queue), at = buffer + vm_read(vm, fields->begin, queue);
	for (int i = 0; i < MAX_ROUTINES && queue && at < end; i++) {
		char name[96];
		uint64_t size = vm_read(vm, fields->size, at);
		if (size == 0 || !vm_read_text(vm->process, vm_read(vm, fields->description, at), name, sizeof(name)))
			return;
		add(vm, found, at + fields->codelet_bytes, at + size, name);
		at += size;
	}
}

/* No table describes this list, so it counts only if it has the call stub where the JVM says that is. */
static void read_stub_routines(struct vm *vm, routine_vec *found)
{
	struct {
		uint64_t next, group, name, rest[3];
	} node = { .next = vm_read_word(vm->process, vm->layout.symbols[VM_STUB_LIST]) };
	uint64_t call_stub_return = vm_read(vm, vm->layout.interpreter.call_stub_return, 0);
	size_t before = found->count;
	bool is_confirmed = false;
	for (int i = 0; i < MAX_ROUTINES && node.next && process_read(vm->process, node.next, &node, sizeof(node)) == 0;
	     i++) {
		/* JDK 8 has an index before the bounds. */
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

static void read_vtable_stubs(struct vm *vm, routine_vec *found)
{
	struct {
		uint64_t next;
		int16_t index, exception_offsets[2];
		uint8_t is_vtable;
	} node;
	uint64_t lists[VTABLE_STUB_LISTS];
	if (process_read(vm->process, vm->layout.symbols[VM_VTABLE_STUBS], lists, sizeof(lists)) < 0)
		return;
	for (size_t i = 0, total = 0; i < VTABLE_STUB_LISTS; i++)
		for (uint64_t at = lists[i];
		     at && total++ < MAX_ROUTINES && process_read(vm->process, at, &node, sizeof(node)) == 0;
		     at = node.next)
			if (node.is_vtable <= 1)
				add(vm, found, at + sizeof(node), at + MAX_VTABLE_STUB_BYTES,
				    node.is_vtable ? "vtable stub" : "itable stub");
}

static struct routine *find(const routine_vec *routines, uint64_t address)
{
	size_t below = vec_partition_point(routines, it->start <= address);
	return below > 0 && address < routines->items[below - 1].end ? &routines->items[below - 1] : NULL;
}

static void read_all(struct vm *vm)
{
	routine_vec found = { 0 };
	vm->routines_read_ns = now_ns();
	process_cache_reads(vm->process);
	read_interpreter(vm, &found);
	read_stub_routines(vm, &found);
	read_vtable_stubs(vm, &found);
	process_uncache_reads(vm->process);
	vec_sort(&found, compare_u64);
	for (size_t i = 0; i < found.count; i++) {
		struct routine *routine = &found.items[i];
		if (i + 1 < found.count)
			routine->end = MIN(routine->end, found.items[i + 1].start);
		const struct routine *known = find(&vm->routines, routine->start);
		if (known && known->start == routine->start && known->name == routine->name &&
		    known->end >= routine->end)
			routine->code = known->code;
	}
	if (found.count < vm->routines.count) {
		vec_free(&found);
		return;
	}
	vec_free(&vm->routines);
	vm->routines = found;
}

struct routine *routines_find(struct vm *vm, uint64_t address, uint64_t time_ns)
{
	struct routine *routine = find(&vm->routines, address);
	if (routine || (vm->routines_read_ns && time_ns < vm->routines_read_ns + REREAD_INTERVAL_NS))
		return routine;
	read_all(vm);
	return find(&vm->routines, address);
}

const struct routine *routines_at(const struct vm *vm, uint64_t address)
{
	return find(&vm->routines, address);
}
