#include "daemon/resolver/runtimes/hotspot/threads/virtual_threads.h"

#include "common/os/clock.h"
#include "daemon/resolver/runtimes/hotspot/objects.h"
#include "daemon/resolver/runtimes/hotspot/threads/java_threads.h"

#define FEATURE "the names of virtual threads"
#define UNNAMED "[virtual thread]"
#define FIRST_JDK_WITH_VIRTUAL_THREADS 19
/* Each name starts a call tree of its own, and some programs give every request's thread a new one. */
#define MAX_NAMES 1024
/* A thread can be renamed, so a name is read again after this long. */
#define NAME_LIFE_NS (100 * NS_PER_MS)

struct virtual_threads {
	struct vm_field vthread, is_gc_active;
	bool moves_concurrently; /* the collector moves objects between pauses too, which no counter shows */

	/* The way from a Continuation to its thread and back, as offsets in objects. All 0 until one has been seen. */
	uint32_t target, captured_thread, cont;

	/* No object has moved since `still_ns`, as long as vm->collections equals `collections`. */
	uint64_t collections, still_ns;
	struct map labels;   /* catalog strings, by the oop of the Continuation */
	uint64_t labeled_ns; /* when `labels` was last emptied */
	struct map names;    /* the set of all labels so far */
};

static struct vm_field require(struct vm *vm, const char *names)
{
	struct vm_field field = vm_structs_field(vm->tables, names);
	if (!field.width && vm->layout.major_version >= FIRST_JDK_WITH_VIRTUAL_THREADS)
		vm_warn_lacking(vm, FEATURE, names);
	return field;
}

static void *new_state(struct vm *vm)
{
	struct virtual_threads *state = xcalloc(1, sizeof(*state));
	state->vthread = require(vm, "JavaThread::_vthread");
	state->is_gc_active = require(vm, "CollectedHeap::_is_stw_gc_active CollectedHeap::_is_gc_active");
	state->moves_concurrently =
		vm_structs_flag(vm->tables, "UseZGC", false) || vm_structs_flag(vm->tables, "UseShenandoahGC", false);
	state->still_ns = UINT64_MAX;
	return state;
}

static void free_state(void *part)
{
	struct virtual_threads *state = part;
	map_clear(&state->labels);
	map_clear(&state->names);
	free(state);
}

static struct virtual_threads *state_of(struct vm *vm)
{
	return vm_part(vm, VM_PART_VIRTUAL_THREADS, new_state, free_state);
}

uint64_t virtual_thread_mounted(struct vm *vm, uint64_t java_thread, uint64_t carrier)
{
	uint64_t object = object_from_handle(vm, vm_read(vm, state_of(vm)->vthread, java_thread));
	return carrier && object != carrier ? object : 0;
}

/* Whether an oop from time_ns was still valid at the latest poll. */
static bool is_still(struct virtual_threads *state, struct vm *vm, uint64_t time_ns)
{
	if (state->collections != vm->collections || state->still_ns == UINT64_MAX) {
		/* A collection is counted when it starts, so the latest may not have ended. */
		bool is_active = vm_read(vm, state->is_gc_active, vm_read(vm, vm->layout.gc.collected_heap, 0));
		state->collections = vm->collections;
		state->still_ns = is_active ? UINT64_MAX : now_ns();
		map_clear(&state->labels);
	}
	return time_ns >= state->still_ns && !vm->is_gone;
}

/* A Continuation's target is a Runnable that has captured the VirtualThread: an anonymous class or, in some updates of
 * JDK 21, a lambda. */
static void find_offsets(struct virtual_threads *state, struct vm *vm, uint64_t continuation)
{
	state->target = klass_field_offset(vm, object_klass(vm, continuation), "target");
	uint64_t target = object_reference(vm, continuation, state->target), klass = object_klass(vm, target);
	state->captured_thread = klass_field_offset(vm, klass, "val$vthread");
	if (!state->captured_thread)
		state->captured_thread = klass_field_offset(vm, klass, "arg$1");
	uint64_t thread = object_reference(vm, target, state->captured_thread);
	state->cont = klass_field_offset(vm, object_klass(vm, thread), "cont");
}

/* The name of a Continuation's thread, for the caller to free, or NULL. */
static char *read_name(struct virtual_threads *state, struct vm *vm, uint64_t continuation)
{
	if (!state->cont)
		find_offsets(state, vm, continuation);
	uint64_t target = object_reference(vm, continuation, state->target);
	uint64_t thread = object_reference(vm, target, state->captured_thread);
	return object_reference(vm, thread, state->cont) == continuation ? java_thread_name(vm, thread) : NULL;
}

static uint32_t add_label(struct virtual_threads *state, struct vm *vm, const char *name)
{
	if (!name || !name[0])
		return catalog_string(vm->catalog, UNNAMED);
	uint64_t key = hash_bytes(name, strlen(name));
	if (!map_get(&state->names, key, 0) && state->names.count >= MAX_NAMES) {
		catalog_warn(vm->catalog, "virtual-thread-names", 0,
			     "Stacks show only the first %d names of virtual threads. The others are " UNNAMED ".",
			     MAX_NAMES);
		return catalog_string(vm->catalog, UNNAMED);
	}
	map_put(&state->names, key, 0, true);
	_cleanup_free_ char *label = xasprintf("[virtual thread %s]", name);
	return catalog_string(vm->catalog, label);
}

const char *virtual_thread_label(struct vm *vm, uint64_t continuation, uint64_t time_ns)
{
	struct virtual_threads *state = state_of(vm);
	if (state->moves_concurrently || !state->is_gc_active.width)
		return UNNAMED;
	vm_poll(vm, time_ns);
	if (!is_still(state, vm, time_ns))
		return UNNAMED;
	if (time_ns > state->labeled_ns + NAME_LIFE_NS) {
		map_clear(&state->labels);
		state->labeled_ns = time_ns;
	}
	uint32_t label = (uint32_t)map_get(&state->labels, continuation, 0);
	if (label)
		return catalog_text(vm->catalog, label);

	_cleanup_free_ char *name = read_name(state, vm, continuation);
	vm_poll(vm, UINT64_MAX);
	if (!is_still(state, vm, time_ns)) {
		/* Offsets that were found while objects moved may be those of other classes. */
		state->cont = 0;
		return UNNAMED;
	}
	label = add_label(state, vm, name);
	map_put(&state->labels, continuation, 0, label);
	return catalog_text(vm->catalog, label);
}

void virtual_threads_forget_labels(struct vm *vm)
{
	struct virtual_threads *state = vm->part_states[VM_PART_VIRTUAL_THREADS];
	if (state)
		map_clear(&state->labels);
}
