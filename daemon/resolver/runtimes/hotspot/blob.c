#include "daemon/resolver/runtimes/hotspot/blob.h"

#include "common/os/clock.h"
#include "daemon/resolver/runtimes/hotspot/java_method.h"
#include "daemon/resolver/runtimes/hotspot/scopes.h"

#define FREE_SEGMENT 0xff
#define MAX_BLOB_BYTES (64 * MIB)
#define MAX_LEVEL 4

/* Each byte of the map says how many segments back to look for the start of its block. */
static uint64_t find_block(const struct vm *vm, const struct code_heap *heap, uint64_t address)
{
	uint8_t window[512] = { 0 };
	uint64_t index = (address - heap->low) >> heap->segment_bits, window_start = UINT64_MAX;
	for (uint64_t lowest = index - MIN(index, MAX_BLOB_BYTES >> heap->segment_bits);;) {
		if (index < window_start) {
			window_start = index - MIN(index, sizeof(window) - 1);
			if (process_read(vm->process, heap->map + window_start, window, index - window_start + 1) < 0)
				return 0;
		}
		uint8_t back = window[index - window_start];
		if (back == 0)
			return heap->low + (index << heap->segment_bits);
		if (back == FREE_SEGMENT || back > index - lowest)
			return 0;
		index -= back;
	}
}

/* The block's header and then the blob's, unless the block is free. */
static bool read_header(const struct vm *vm, uint64_t blob_address, byte_vec *ret)
{
	uint64_t block_bytes = vm->layout.heap.block_bytes, size = block_bytes + vm->layout.nmethod.bytes;
	vec_reserve(ret, size);
	ret->count = process_read_some(vm->process, blob_address - block_bytes, ret->items, size);
	if (ret->count <= block_bytes ||
	    (uint8_t)vm_field_get(vm->layout.heap.is_used, cursor_of(ret->items, ret->count)) != 1)
		return false;
	vec_remove(ret, 0, block_bytes);
	return true;
}

/* An address that the JVM keeps either as such or as an offset. */
static uint64_t address_in(const struct blob *blob, struct vm_field pointer, struct vm_field offset, uint64_t base)
{
	return pointer.width ? blob_field(blob, pointer) : offset.width ? base + blob_field(blob, offset) : 0;
}

static void read_marks(const struct vm *vm, struct blob *blob)
{
	const __typeof__(vm->layout.nmethod) *fields = &vm->layout.nmethod;
	const struct vm_field none = { 0 };
	uint64_t *marks = blob->marks;
	marks[MARK_ENTRY] = address_in(blob, fields->entry, fields->entry_offset, blob->code_begin);
	marks[MARK_VERIFIED_ENTRY] =
		address_in(blob, fields->verified_entry, fields->verified_entry_offset, blob->code_begin);
	marks[MARK_OSR_ENTRY] = blob->osr_bytecode < 0 ? 0 : blob_field(blob, fields->osr_entry);
	marks[MARK_STUBS] = address_in(blob, none, fields->stub_offset, blob->address);
	marks[MARK_EXCEPTION] = address_in(blob, none, fields->exception_offset, blob->address);
	marks[MARK_DEOPT] = address_in(blob, fields->deopt, fields->deopt_offset, blob->address);
	marks[MARK_HANDLE_DEOPT] = address_in(blob, fields->handle_deopt, fields->handle_deopt_offset, blob->address);
	for (size_t i = 0; i < MARK_COUNT; i++)
		if (marks[i] < blob->code_begin || marks[i] >= blob->code_end)
			marks[i] = 0;
}

static bool read_nmethod(struct vm *vm, struct blob *blob)
{
	const __typeof__(vm->layout.nmethod) *fields = &vm->layout.nmethod;
	blob->is_nmethod = true;
	blob->compile_id = (uint32_t)blob_field(blob, fields->compile_id);
	blob->level = (uint8_t)blob_field(blob, fields->level);
	blob->osr_bytecode = (int32_t)blob_field(blob, fields->entry_bci);
	read_marks(vm, blob);
	/* It may be newer than the last look at the JVM, and its method too, at the address of one that was unloaded.
	 */
	if (vm->witness_ns)
		java_method_forget(vm, blob_field(blob, fields->method));
	/* A dead one has no method, and one that is still being built is not running. */
	const struct java_method *method = java_method_get(vm, blob_field(blob, fields->method));
	if (!method || blob->level > MAX_LEVEL || (int8_t)blob_field(blob, fields->state) < 0)
		return false;
	blob->method = method->method;
	blob->name = method->name;
	return blob_is_intact(vm, blob);
}

struct blob *blob_read(struct vm *vm, uint64_t address)
{
	const struct vm_layout *layout = &vm->layout;
	const struct code_heap *heap = vm_heap_of(vm, address);
	uint64_t block = heap ? find_block(vm, heap, address) : 0;
	_cleanup_(blob_freep) struct blob *blob = xcalloc(1, sizeof(*blob));
	blob->address = block + layout->heap.block_bytes;
	if (block == 0 || !read_header(vm, blob->address, &blob->header))
		return NULL;

	char name[128];
	uint64_t size = blob_field(blob, layout->blob.size), frame_words = blob_field(blob, layout->blob.frame_words);
	blob->end = blob->address + size;
	blob->code_begin = address_in(blob, layout->blob.code_begin, layout->blob.code_offset, blob->address);
	blob->code_end = address_in(blob, layout->blob.code_end, layout->blob.data_offset, blob->address);
	blob->frame_bytes = frame_words < MIB ? (uint32_t)(frame_words * sizeof(uint64_t)) : 0;
	if (size > MAX_BLOB_BYTES || blob->code_begin <= blob->address || address < blob->code_begin ||
	    address >= blob->code_end || blob->code_end > blob->end ||
	    !vm_read_text(vm->process, blob_field(blob, layout->blob.name), name, sizeof(name)))
		return NULL;
	if (streq(name, "nmethod") || streq(name, "native nmethod"))
		return read_nmethod(vm, blob) ? take_ptr(blob) : NULL;
	blob->name = catalog_string(vm->catalog, name);
	return take_ptr(blob);
}

bool blob_is_intact(const struct vm *vm, const struct blob *blob)
{
	const struct vm_layout *layout = &vm->layout;
	const struct vm_field identity[] = { layout->blob.name, layout->blob.size, layout->nmethod.compile_id,
					     layout->nmethod.method, layout->nmethod.side };
	_cleanup_vec_ byte_vec header = { 0 };
	if (!read_header(vm, blob->address, &header))
		return false;
	for (size_t i = 0; i < (blob->is_nmethod ? ARRAY_SIZE(identity) : 2); i++)
		if (vm_field_get(identity[i], cursor_of(header.items, header.count)) != blob_field(blob, identity[i]))
			return false;
	return true;
}

void blob_free(struct blob *blob)
{
	if (!blob)
		return;
	scopes_free(blob->scopes);
	map_clear(&blob->learned);
	vec_free(&blob->header);
	free(blob);
}

/* Puts a blob among the known ones, in place of those that it overlaps. */
static void remember(struct vm *vm, struct blob *blob)
{
	size_t first = vec_partition_point(&vm->blobs, (*it)->end <= blob->address);
	size_t end = vec_partition_point(&vm->blobs, (*it)->address < blob->end);
	for (size_t i = first; i < end; i++)
		blob_free(vm->blobs.items[i]);
	vec_remove(&vm->blobs, first, end - first);
	vec_insert(&vm->blobs, first, blob);
}

static bool was_there(const struct vm *vm, struct blob *blob, uint64_t time_ns)
{
	if (time_ns <= blob->confirmed_ns ||
	    (blob->ran_ns > MAX(vm->changed_ns, vm->collected_ns) && (vm_has_epoch(vm) || vm->is_gone)))
		return true;
	uint64_t now = now_ns();
	if (!blob_is_intact(vm, blob))
		return false;
	blob->confirmed_ns = now;
	return true;
}

/* A sweep that is under way frees an unloaded OSR method at once, with no new epoch. What takes its place is among the
 * latest compilations, so for those a collection counts too. */
static uint64_t earliest_sure_time(struct vm *vm, const struct blob *blob)
{
	enum {
		LATEST_COMPILATIONS = 200
	};
	vm->highest_compile_id = MAX(vm->highest_compile_id, blob->compile_id);
	bool is_recent = blob->is_nmethod && vm->highest_compile_id - blob->compile_id < LATEST_COMPILATIONS;
	return vm->layout.symbols[VM_SWEEPS] && is_recent ? MAX(vm->changed_ns, vm->collected_ns) : vm->changed_ns;
}

static struct blob *known_at(const struct vm *vm, size_t index, uint64_t address)
{
	struct blob *blob = index < vm->blobs.count ? vm->blobs.items[index] : NULL;
	return blob && blob->address < address && address < blob->end ? blob : NULL;
}

struct blob *blob_known(struct vm *vm, uint64_t address)
{
	if (!known_at(vm, vm->last_found, address))
		vm->last_found = vec_partition_point(&vm->blobs, (*it)->end <= address);
	return known_at(vm, vm->last_found, address);
}

int blob_find(struct vm *vm, uint64_t address, uint64_t time_ns, struct blob **ret)
{
	vm->witness_ns = time_ns;
	vm_look(vm, time_ns);
	struct blob *blob = blob_known(vm, address);
	if (!blob || address < blob->code_begin || address >= blob->code_end || !was_there(vm, blob, time_ns)) {
		uint64_t now = now_ns();
		blob = blob_read(vm, address);
		vm_look(vm, UINT64_MAX);
		if (!blob)
			return vm->is_gone || time_ns <= vm->changed_ns ? -ESTALE : -ENOENT;
		blob->confirmed_ns = now;
		blob->valid_after_ns = earliest_sure_time(vm, blob);
		remember(vm, blob);
	}
	if (time_ns <= blob->valid_after_ns)
		return -ESTALE;
	blob->ran_ns = MAX(blob->ran_ns, time_ns);
	*ret = blob;
	return 0;
}
