#include "daemon/resolver/runtimes/hotspot/stacks/continuations.h"

#include "daemon/resolver/runtimes/hotspot/threads/virtual_threads.h"

#define ENTER_SPECIAL "jdk.internal.vm.Continuation::enterSpecial"
#define DO_YIELD "jdk.internal.vm.Continuation::doYield"
#define ORIGIN "virtual thread"

#define STACK_ALIGNMENT 16
/* A Java method has at most 255 words of arguments. */
#define MAX_ARGUMENT_WORDS 256
/* A stub, the gap and the entry, and then [truncated] must still fit. */
#define MAX_ADDED_FRAMES 4

/* The offsets in a ContinuationEntry, which vmStructs does not give. It begins with a word of padding. The caller's
 * frame pointer and the return address follow it. */
enum {
	ENTRY_PARENT = 8, /* the entry of the enclosing continuation; a virtual thread has none */
	ENTRY_CONT = 16,  /* the oop of the Continuation, never compressed */
	ENTRY_CHUNK = 24,
	ENTRY_FLAGS = 32, /* 32 bits that are 1 for a virtual thread, then 32 for the words of stack arguments */
	ENTRY_BYTES_UP_TO_JDK_25 = 64,
};

static uint64_t entry_bytes(const struct vm *vm)
{
	uint64_t bytes = vm_structs_size(vm->tables, "ContinuationEntry");
	return bytes ? ALIGN_UP(bytes, STACK_ALIGNMENT) : ENTRY_BYTES_UP_TO_JDK_25;
}

/* "StubRoutines (continuation stubs)", whose spelling varies. The names of the stubs in it need a .symtab. */
static bool is_stub_blob(const struct vm *vm, const struct blob *blob)
{
	if (blob->is_nmethod || blob->frame_bytes)
		return false;
	const char *name = catalog_text(vm->catalog, blob->name);
	return starts_with(name, "StubRoutines") && strcasestr(name, "continuation");
}

bool continuations_has_stub_at(struct code_cache *cache, uint64_t address)
{
	const struct blob *known = code_cache_peek(cache, address);
	if (known)
		return is_stub_blob(cache->vm, known);
	if (!vm_heap_of(cache->vm, address))
		return false;
	_cleanup_(blob_freep) struct blob *blob = code_cache_read_target(cache, address);
	return blob && is_stub_blob(cache->vm, blob);
}

static bool is_virtual_thread(const struct unwind *unwind, uint64_t entry)
{
	return (uint32_t)unwind_read(unwind, entry + ENTRY_FLAGS) == 1;
}

/* Whether the words at an address in the copy of the stack make a filled ContinuationEntry. */
static bool is_entry(struct vm *vm, const struct unwind *unwind, uint64_t entry)
{
	uint64_t flags = unwind_read(unwind, entry + ENTRY_FLAGS), cont = unwind_read(unwind, entry + ENTRY_CONT);
	if ((uint32_t)flags > 1 || flags >> 32 > MAX_ARGUMENT_WORDS)
		return false;
	if (cont == 0 || cont % 8 != 0 || unwind_read(unwind, entry + ENTRY_CHUNK) % 8 != 0)
		return false;
	uint64_t parent = unwind_read(unwind, entry + ENTRY_PARENT);
	if (parent != 0 && (is_virtual_thread(unwind, entry) || parent <= entry || parent % STACK_ALIGNMENT != 0))
		return false;
	return vm_heap_of(vm, unwind_read_return(unwind, entry + entry_bytes(vm) + 8));
}

/* The entry above a frame that returns to the return barrier, or 0. Only that frame's stack arguments lie between
 * them, and the entry has their size. */
static uint64_t find_entry_above_arguments(struct vm *vm, const struct unwind *unwind, uint64_t sp)
{
	uint64_t first = ALIGN_UP(sp, STACK_ALIGNMENT);
	for (uint64_t entry = first; entry - first <= 8 * MAX_ARGUMENT_WORDS; entry += STACK_ALIGNMENT) {
		uint64_t argument_bytes = 8 * (unwind_read(unwind, entry + ENTRY_FLAGS) >> 32);
		if (entry - first <= ALIGN_UP(argument_bytes, STACK_ALIGNMENT) && is_entry(vm, unwind, entry))
			return entry;
		if (*unwind->missed_address)
			break;
	}
	return 0;
}

/* The entry above a stub that is thawing, or 0. The stub keeps no link to it, and between them is the room for the
 * thawed frames. That room holds anything, so only the stricter pattern of a virtual thread's entry counts. */
static uint64_t find_entry_above_thawing(struct vm *vm, const struct unwind *unwind, uint64_t sp)
{
	uint64_t entry = ALIGN_UP(sp, STACK_ALIGNMENT);
	for (; !*unwind->missed_address && entry - sp < MAX_STACK_BYTES; entry += STACK_ALIGNMENT)
		if (is_virtual_thread(unwind, entry) && is_entry(vm, unwind, entry))
			return entry;
	return 0;
}

static void add_marker(struct vm *vm, struct unwind *unwind, const char *text)
{
	vec_add(unwind->locations, catalog_placeholder(vm->catalog, ORIGIN, text, 0));
}

static enum unwind_step leave_entry(struct vm *vm, struct unwind *unwind, uint64_t entry, uint64_t bytes)
{
	if (is_virtual_thread(unwind, entry))
		add_marker(vm, unwind,
			   virtual_thread_label(vm, unwind_read(unwind, entry + ENTRY_CONT), unwind->time_ns));
	uint64_t link = entry + bytes;
	return unwind_return(unwind, unwind_read(unwind, link + 8), link + 16, unwind_read(unwind, link));
}

static enum unwind_step leave_stub(struct vm *vm, struct unwind *unwind)
{
	uint64_t sp = unwind_register(unwind, REGISTER_SP), target;
	bool is_thawing =
		unwind->is_interrupted || unwind_follows_call(unwind, unwind->registers.values[REGISTER_PC], &target);
	if (is_thawing)
		unwind_add_frame(unwind, unwind_address(unwind));
	add_marker(vm, unwind, "[frozen frames]");
	uint64_t entry =
		is_thawing ? find_entry_above_thawing(vm, unwind, sp) : find_entry_above_arguments(vm, unwind, sp);
	return entry ? leave_entry(vm, unwind, entry, entry_bytes(vm)) : UNWIND_STUCK;
}

enum unwind_step continuations_unwind(struct code_cache *cache, struct unwind *unwind, const struct blob *blob)
{
	struct vm *vm = cache->vm;
	if (blob->comp_level > 0)
		return UNWIND_NOT_MINE;
	const char *name = catalog_text(vm->catalog, blob->name);
	uint64_t sp = unwind_register(unwind, REGISTER_SP);
	bool is_stub = is_stub_blob(vm, blob);
	bool is_caller = !unwind->is_interrupted && streq(name, ENTER_SPECIAL) && is_virtual_thread(unwind, sp);
	/* Once the frames are frozen, doYield moves the stack pointer to the entry and returns in enterSpecial's place.
	 */
	bool has_yielded = unwind->is_interrupted && streq(name, DO_YIELD) && is_entry(vm, unwind, sp);
	if (!is_stub && !is_caller && !has_yielded)
		return UNWIND_NOT_MINE;
	if (unwind->locations->count + MAX_ADDED_FRAMES > unwind->process->context->limits.frames) {
		if (unwind->is_interrupted)
			unwind_add_frame(unwind, unwind_address(unwind));
		return unwind_stop(unwind, TRUNCATION_DEPTH);
	}
	if (is_stub)
		return leave_stub(vm, unwind);
	if (is_caller)
		return leave_entry(vm, unwind, sp, blob->frame_bytes - 16);
	unwind_add_frame(unwind, unwind_address(unwind));
	add_marker(vm, unwind, "[frozen frames]");
	return leave_entry(vm, unwind, sp, entry_bytes(vm));
}
