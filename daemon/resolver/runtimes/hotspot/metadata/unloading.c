#include "daemon/resolver/runtimes/hotspot/metadata/unloading.h"

#include "common/os/clock.h"

#define MAX_PERF_DATA_BYTES (2 * MIB) /* the largest -XX:PerfDataMemorySize */

int64_t perf_data_find(const struct perf_data_layout *layout, struct cursor entries, const char *name)
{
	for (struct cursor rest = entries, entry;;) {
		uint64_t start = entries.left - rest.left, length = vm_field_get(layout->entry_length, rest), value;
		if (length == 0 || cursor_take(&rest, length, &entry) < 0)
			return -1;
		uint64_t data_offset = vm_field_get(layout->data_offset, entry);
		if (data_offset == 0 || cursor_peek(entry, data_offset, &value) < 0)
			continue;
		const char *found;
		if (cursor_skip(&entry, vm_field_get(layout->name_offset, entry)) < 0)
			continue;
		if (cursor_string(&entry, &found) == 0 && streq(found, name))
			return (int64_t)(start + data_offset);
	}
}

static uint64_t find_counter(const struct vm *vm)
{
	struct perf_data_layout layout = {
		.entry_length = vm_structs_field(vm->tables, "PerfDataEntry::entry_length"),
		.name_offset = vm_structs_field(vm->tables, "PerfDataEntry::name_offset"),
		.data_offset = vm_structs_field(vm->tables, "PerfDataEntry::data_offset"),
	};
	uint64_t start = vm_read(vm, vm_structs_field(vm->tables, "PerfMemory::_start"), 0);
	uint64_t top = vm_read(vm, vm_structs_field(vm->tables, "PerfMemory::_top"), 0);
	uint64_t first = start + vm_read(vm, vm_structs_field(vm->tables, "PerfDataPrologue::entry_offset"), start);
	if (start == 0 || first == start || top - first > MAX_PERF_DATA_BYTES)
		return 0;
	_cleanup_free_ uint8_t *entries = xreallocarray(NULL, top - first, 1);
	size_t size = process_read_some(vm->process, first, entries, top - first);
	int64_t offset = perf_data_find(&layout, cursor_of(entries, size), "java.cls.unloadedClasses");
	return offset < 0 ? 0 : first + (uint64_t)offset;
}

/* JDK 8 and 11 have a bool for this, and later releases a count. The width is 0 if neither symbol exists. */
static struct vm_field find_redefinitions(const struct vm_layout *layout)
{
	if (layout->symbols[VM_REDEFINITION_COUNT])
		return (struct vm_field){ layout->symbols[VM_REDEFINITION_COUNT], sizeof(uint64_t) };
	return (struct vm_field){ layout->symbols[VM_HAS_REDEFINED], layout->symbols[VM_HAS_REDEFINED] != 0 };
}

void unloading_poll(struct unloading *unloading, struct vm *vm)
{
	if (unloading->epoch != 0 && unloading->polled_ns == vm->polled_ns)
		return;
	unloading->polled_ns = vm->polled_ns;
	struct vm_field redefinitions = find_redefinitions(&vm->layout);
	if (unloading->epoch == 0 && redefinitions.width)
		unloading->counter = find_counter(vm);
	bool was_counted = unloading->counter != 0;
	if (was_counted && vm_read(vm, redefinitions, 0) != 0)
		unloading->counter = 0;

	/* A JVM that has exited unloads nothing more. */
	uint64_t count = vm->collections;
	if (unloading->counter && process_read(vm->process, unloading->counter, &count, sizeof(count)) < 0)
		count = unloading->count;
	if (unloading->epoch != 0 && count == unloading->count && was_counted == (unloading->counter != 0))
		return;
	unloading->epoch++;
	unloading->count = count;
	unloading->changed_ns = was_counted ? now_ns() : vm->collected_ns;
}

bool unloading_spares(const struct unloading *unloading, uint64_t time_ns)
{
	bool has_never_unloaded = unloading->counter && unloading->count == 0;
	return has_never_unloaded || time_ns > unloading->changed_ns;
}
