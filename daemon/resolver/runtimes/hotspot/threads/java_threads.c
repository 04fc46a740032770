#include "daemon/resolver/runtimes/hotspot/threads/java_threads.h"

#include "daemon/resolver/runtimes/hotspot/objects.h"

#define MAX_JAVA_THREADS 65536
#define FIRST_JDK_WITH_THREAD_HANDLES 16 /* before it, JavaThread::_threadObj is the oop itself */
#define FEATURE "the names and states of Java threads"

struct thread_layout {
	struct vm_field list, list_length, list_threads; /* a ThreadsList */
	struct vm_field first, next;                     /* the linked list that JDK 8 has instead */
	struct vm_field osthread, thread_id, thread_obj, thread_klass;
	/* Offsets in a Thread, or 0 until that class is loaded. `eetop` holds the address of the JavaThread. */
	uint32_t name, eetop, holder;
	uint32_t thread_status; /* in Thread.FieldHolder if there is a `holder` (JDK 19 on), or else in Thread */
};

static struct vm_field require(struct vm *vm, const char *names)
{
	struct vm_field field = vm_structs_field(vm->tables, names);
	if (!field.width)
		vm_warn_lacking(vm, FEATURE, names);
	return field;
}

static void *new_thread_layout(struct vm *vm)
{
	struct thread_layout *layout = xcalloc(1, sizeof(*layout));
	layout->first = vm_structs_field(vm->tables, "Threads::_thread_list");
	if (layout->first.width && !vm_structs_field(vm->tables, "ThreadsSMRSupport::_java_thread_list").width) {
		layout->next = require(vm, "JavaThread::_next");
	} else {
		layout->list = require(vm, "ThreadsSMRSupport::_java_thread_list");
		layout->list_length = require(vm, "ThreadsList::_length");
		layout->list_threads = require(vm, "ThreadsList::_threads");
	}
	layout->osthread = require(vm, "JavaThread::_osthread Thread::_osthread");
	layout->thread_id = require(vm, "OSThread::_thread_id");
	layout->thread_obj = require(vm, "JavaThread::_threadObj");
	layout->thread_klass = require(vm, "class::Thread");
	return layout;
}

static struct thread_layout *thread_layout(struct vm *vm)
{
	return vm_part(vm, VM_PART_THREADS, new_thread_layout, free);
}

/* As thread_layout(), with the offsets in a Thread. Call it only with an object at hand, so its classes are loaded. */
static const struct thread_layout *object_layout(struct vm *vm)
{
	struct thread_layout *layout = thread_layout(vm);
	if (layout->thread_status)
		return layout;
	uint64_t klass = vm_read(vm, layout->thread_klass, 0);
	layout->name = klass_field_offset(vm, klass, "name");
	layout->eetop = klass_field_offset(vm, klass, "eetop");
	layout->holder = klass_field_offset(vm, klass, "holder");
	if (layout->holder)
		klass = vm_read(vm, require(vm, "class::Thread_FieldHolder"), 0);
	layout->thread_status = klass_field_offset(vm, klass, "threadStatus");
	return layout;
}

uint32_t java_thread_tid(struct vm *vm, uint64_t address)
{
	const struct thread_layout *layout = thread_layout(vm);
	uint64_t osthread = vm_read(vm, layout->osthread, address);
	return osthread ? (uint32_t)vm_read(vm, layout->thread_id, osthread) : 0;
}

/* Copies the addresses in the ThreadsList, of which the newest is last. It is freed whenever a thread starts or ends,
 * so it is copied at once. Returns false if the JVM has none. */
static bool copy_list(struct vm *vm, u64_vec *addresses)
{
	const struct thread_layout *layout = thread_layout(vm);
	uint64_t list = vm_read(vm, layout->list, 0);
	uint64_t length = list ? vm_read(vm, layout->list_length, list) : 0; /* MIN() would read it twice */
	size_t count = MIN(length, MAX_JAVA_THREADS);
	if (count > 0) {
		vec_at(addresses, count - 1);
		process_read(vm->process, vm_read(vm, layout->list_threads, list), addresses->items,
			     count * sizeof(*addresses->items));
	}
	return list;
}

void java_threads_walk(struct vm *vm, bool (*visit)(void *context, struct java_thread thread), void *context)
{
	const struct thread_layout *layout = thread_layout(vm);
	_cleanup_vec_ u64_vec addresses = { 0 };
	bool has_list = copy_list(vm, &addresses);
	uint64_t address = 0;
	for (size_t i = 0; i < (has_list ? addresses.count : MAX_JAVA_THREADS); i++) {
		if (has_list)
			address = addresses.items[addresses.count - 1 - i];
		else
			address = vm_read(vm, i == 0 ? layout->first : layout->next, address);
		if (!address)
			return;
		struct java_thread thread = { java_thread_tid(vm, address), address };
		if (thread.tid && !visit(context, thread))
			return;
	}
}

/* A thread joins the list at its end. So if one from an earlier list is still there, all before it are as old. */
void java_threads_find_survivors(struct vm *vm, const java_thread_vec *earlier, struct map *ret)
{
	_cleanup_vec_ u64_vec addresses = { 0 };
	copy_list(vm, &addresses);
	for (; addresses.count > 0; addresses.count--) {
		uint64_t newest = addresses.items[addresses.count - 1];
		const struct java_thread *found = java_threads_find(earlier, java_thread_tid(vm, newest));
		if (found && found->address == newest)
			break;
	}
	vec_foreach(address, &addresses)
		map_put(ret, *address, 0, true);
}

static bool add_thread(void *list, struct java_thread thread)
{
	vec_add((java_thread_vec *)list, thread);
	return true;
}

void java_threads_list(struct vm *vm, java_thread_vec *ret)
{
	java_threads_walk(vm, add_thread, ret);
	vec_sort(ret, compare_u32);
}

const struct java_thread *java_threads_find(const java_thread_vec *list, uint32_t tid)
{
	size_t index = vec_partition_point(list, it->tid < tid);
	return index < list->count && list->items[index].tid == tid ? &list->items[index] : NULL;
}

uint64_t java_thread_object(struct vm *vm, uint64_t address)
{
	uint64_t value = vm_read(vm, thread_layout(vm)->thread_obj, address);
	bool is_handle = vm->layout.major_version >= FIRST_JDK_WITH_THREAD_HANDLES;
	uint64_t object = is_handle ? object_from_handle(vm, value) : object_from_oop(vm, value);
	if (!object || object_integer(vm, object, object_layout(vm)->eetop, sizeof(address)) != address)
		return 0;
	return object;
}

char *java_thread_name(struct vm *vm, uint64_t object)
{
	return object ? object_string(vm, object_reference(vm, object, object_layout(vm)->name)) : NULL;
}

/* The Thread.State for a threadStatus, which is made of JVMTI_THREAD_STATE_* bits, or unknown if it is no live
 * thread's. */
static enum java_state state_of(uint32_t status)
{
	enum {
		ALIVE = 0x1,
		RUNNABLE = 0x4,
		WAITING_INDEFINITELY = 0x10,
		WAITING_WITH_TIMEOUT = 0x20,
		BLOCKED_ON_MONITOR_ENTER = 0x400,
		KNOWN_BITS = 0x7f5
	};
	if (!(status & ALIVE) || status & ~(uint32_t)KNOWN_BITS)
		return JAVA_UNKNOWN;
	if (status & RUNNABLE)
		return JAVA_RUNNABLE;
	if (status & BLOCKED_ON_MONITOR_ENTER)
		return JAVA_BLOCKED;
	if (status & WAITING_INDEFINITELY)
		return JAVA_WAITING;
	return status & WAITING_WITH_TIMEOUT ? JAVA_TIMED_WAITING : JAVA_UNKNOWN;
}

enum java_state java_thread_state(struct vm *vm, uint64_t object)
{
	if (!object)
		return JAVA_UNKNOWN;
	const struct thread_layout *layout = object_layout(vm);
	uint64_t holder = layout->holder ? object_reference(vm, object, layout->holder) : object;
	return state_of((uint32_t)object_integer(vm, holder, layout->thread_status, sizeof(uint32_t)));
}

const char *java_state_name(enum java_state state)
{
	static const char *const names[] = { "", "RUNNABLE", "BLOCKED", "WAITING", "TIMED_WAITING" };
	return names[state];
}
