#include "daemon/resolver/runtimes/hotspot/threads/monitors.h"

#include <poll.h>

#include "daemon/resolver/runtimes/hotspot/objects.h"
#include "daemon/resolver/runtimes/hotspot/threads/java_threads.h"
#include "daemon/resolver/runtimes/hotspot/threads/virtual_threads.h"

#define FEATURE "what Java threads wait for, or who holds it"
#define OWNABLE_SYNCHRONIZER "java.util.concurrent.locks.AbstractOwnableSynchronizer"
#define FIRST_JDK_WITH_WEAK_HANDLES 16 /* before it, ObjectMonitor::_object is the oop itself */
#define FIRST_JDK_WITH_LOCK_STACKS 21
#define FIRST_JDK_WITH_OWNER_IDS 24
#define MAX_LOCK_STACK_OOPS 16 /* twice LockStack::CAPACITY */
#define MAX_SUPERCLASSES 64    /* ends the walk if a wild Klass leads in a circle */

/* Threads that pass locks around can look the same in two reads by chance. So while a holder is itself waiting, as in a
 * deadlock, there are more reads, with a pause before each. */
#define MIN_READS 2
#define READS_OF_CHAINS 8
#define PAUSE_MS 1
#define MAX_SPOILED_READS 8 /* by garbage collections. The pause doubles each time, to outlast a long one */

enum {
	ANONYMOUS_OWNER = 1,
	DEFLATER_MARKER = 2,
};

struct monitor_layout {
	struct vm_field pending_monitor, waiting_monitor, stack_base, stack_size, lock_stack; /* of a JavaThread */
	struct vm_field lock_stack_top, lock_stack_base;
	struct vm_field object, owner, stack_locker; /* of an ObjectMonitor */
	struct vm_field super, mirrored_klass_offset, is_gc_active;
	bool has_owner_ids;
	/* A virtual thread takes its LockStack along when it unmounts, so it owns what no JavaThread's LockStack has.
	 * That needs their oops to be current, which under ZGC they may not be. */
	bool can_tell_unmounted_owners;
	uint32_t id, park_blocker; /* offsets in a Thread */
};

enum wait_kind {
	WAIT_NONE,
	WAIT_BLOCKED,
	WAIT_FOR_NOTIFY,
	WAIT_PARKED,
};

/* One JavaThread, as one read found it. Objects are valid only during that read. */
struct waiter {
	uint32_t tid;
	uint64_t address, object, mounted;
	enum java_state state;
	uint64_t id, mounted_id;         /* Thread.tid, which no other thread ever has */
	uint64_t stack_base, stack_size; /* read only for reading.by_stack */

	enum wait_kind kind;
	uint64_t monitor;        /* 0 for WAIT_PARKED */
	uint64_t awaited, klass; /* the object and its class */
	uint32_t holder;         /* the index plus 1 of the waiter that is or carries the holder, or 0 */
	uint64_t holder_id;      /* 0 if no holder is known */
	uint64_t holder_object;  /* known only for WAIT_PARKED */

	/* Catalog strings, which only the first read has. */
	uint32_t awaited_text, holder_text, mounted_text;
};

typedef VEC(struct waiter) waiter_vec;

/* The kinds of key in reading.index. */
enum {
	BY_ADDRESS,   /* of the JavaThread; these three give a waiter's index plus 1 */
	BY_ID,        /* of its own or its mounted thread */
	BY_LOCKED,    /* an object on its LockStack */
	OWNER_OFFSET, /* of a Klass: the offset of exclusiveOwnerThread plus 1 */
};

/* One read of all threads. */
struct reading {
	struct vm *vm;
	const struct monitor_layout *layout;
	const java_thread_vec *threads;
	waiter_vec waiters; /* sorted by tid */
	struct map index;
	bool has_locked;  /* `index` has the keys BY_LOCKED */
	u64_vec by_stack; /* the page of a stack's base above a waiter's index, sorted; empty until needed */
};

static struct vm_field require(struct vm *vm, const char *names)
{
	struct vm_field field = vm_structs_field(vm->tables, names);
	if (!field.width)
		vm_warn_lacking(vm, FEATURE, names);
	return field;
}

static void *new_layout(struct vm *vm)
{
	struct monitor_layout *layout = xcalloc(1, sizeof(*layout));
	layout->pending_monitor = require(vm, "JavaThread::_current_pending_monitor Thread::_current_pending_monitor");
	layout->waiting_monitor = require(vm, "JavaThread::_current_waiting_monitor Thread::_current_waiting_monitor");
	layout->stack_base = require(vm, "JavaThread::_stack_base Thread::_stack_base");
	layout->stack_size = require(vm, "JavaThread::_stack_size Thread::_stack_size");
	layout->object = require(vm, "ObjectMonitor::_object");
	layout->owner = require(vm, "ObjectMonitor::_owner");
	layout->super = require(vm, "Klass::_super");
	layout->mirrored_klass_offset = vm_structs_field(vm->tables, "java_lang_Class::_klass_offset");
	layout->is_gc_active =
		vm_structs_field(vm->tables, "CollectedHeap::_is_stw_gc_active CollectedHeap::_is_gc_active");
	layout->stack_locker = vm_structs_field(vm->tables, "ObjectMonitor::_stack_locker");
	layout->has_owner_ids = vm->layout.major_version >= FIRST_JDK_WITH_OWNER_IDS;
	if (vm->layout.major_version >= FIRST_JDK_WITH_LOCK_STACKS) {
		layout->lock_stack = require(vm, "JavaThread::_lock_stack");
		layout->lock_stack_top = require(vm, "LockStack::_top");
		layout->lock_stack_base = require(vm, "LockStack::_base[0]");
	}
	bool has_lock_stacks =
		layout->lock_stack.width && layout->lock_stack_top.width && layout->lock_stack_base.width;
	layout->can_tell_unmounted_owners = layout->has_owner_ids && has_lock_stacks && layout->stack_locker.width &&
					    !vm_structs_flag(vm->tables, "UseZGC", false);
	return layout;
}

static const struct monitor_layout *layout_of(struct vm *vm)
{
	struct monitor_layout *layout = vm_part(vm, VM_PART_MONITORS, new_layout, free);
	if (!layout->id) {
		uint64_t klass = klass_well_known(vm, "Thread");
		layout->id = klass_field_offset(vm, klass, "tid");
		layout->park_blocker = klass_field_offset(vm, klass, "parkBlocker");
	}
	return layout;
}

static void reading_clear(struct reading *reading)
{
	vec_free(&reading->waiters);
	vec_free(&reading->by_stack);
	map_clear(&reading->index);
	reading->has_locked = false;
}

static uint64_t thread_id(const struct reading *reading, uint64_t object)
{
	return object_integer(reading->vm, object, reading->layout->id, sizeof(uint64_t));
}

/* Finds the monitor or the object that a thread waits for, while its JavaThread and its Thread are in the cache of
 * reads. */
static void find_wait(const struct reading *reading, struct waiter *waiter)
{
	struct vm *vm = reading->vm;
	if (waiter->state == JAVA_UNKNOWN || waiter->state == JAVA_RUNNABLE)
		return;
	if (waiter->state == JAVA_BLOCKED)
		waiter->monitor = vm_read(vm, reading->layout->pending_monitor, waiter->address);
	/* A thread that has been notified is BLOCKED until it has the monitor back, but is still in Object.wait(). */
	if (!waiter->monitor)
		waiter->monitor = vm_read(vm, reading->layout->waiting_monitor, waiter->address);
	uint64_t thread = waiter->mounted ? waiter->mounted : waiter->object;
	if (!waiter->monitor && waiter->state != JAVA_BLOCKED)
		waiter->awaited = object_reference(vm, thread, reading->layout->park_blocker);
}

static void add_waiter(struct reading *reading, struct java_thread thread)
{
	struct vm *vm = reading->vm;
	struct waiter waiter = { thread.tid, thread.address, java_thread_object(vm, thread.address) };
	waiter.mounted = virtual_thread_mounted(vm, thread.address, waiter.object);
	waiter.state = java_thread_state(vm, waiter.object);
	waiter.id = thread_id(reading, waiter.object);
	waiter.mounted_id = thread_id(reading, waiter.mounted);
	find_wait(reading, &waiter);
	vec_add(&reading->waiters, waiter);
	map_put(&reading->index, BY_ADDRESS, waiter.address, reading->waiters.count);
	if (waiter.id)
		map_put(&reading->index, BY_ID, waiter.id, reading->waiters.count);
	if (waiter.mounted_id)
		map_put(&reading->index, BY_ID, waiter.mounted_id, reading->waiters.count);
}

/* These find_ functions give a waiter's index plus 1, or 0. */
static uint32_t find_by_key(const struct reading *reading, int kind, uint64_t key)
{
	return (uint32_t)map_get(&reading->index, (uint64_t)kind, key);
}

static uint32_t find_by_stack(struct reading *reading, uint64_t address)
{
	enum {
		PAGE_BITS = 12,
		INDEX_BITS = 20
	};
	if (reading->by_stack.count == 0) {
		for (size_t i = 0; i < reading->waiters.count; i++) {
			struct waiter *waiter = &reading->waiters.items[i];
			waiter->stack_base = vm_read(reading->vm, reading->layout->stack_base, waiter->address);
			waiter->stack_size = vm_read(reading->vm, reading->layout->stack_size, waiter->address);
			vec_add(&reading->by_stack, waiter->stack_base >> PAGE_BITS << INDEX_BITS | i);
		}
		vec_sort(&reading->by_stack, compare_u64);
	}
	size_t place = vec_partition_point(&reading->by_stack, *it >> INDEX_BITS <= address >> PAGE_BITS);
	if (place == reading->by_stack.count)
		return 0;
	uint32_t index = reading->by_stack.items[place] % (1U << INDEX_BITS);
	const struct waiter *waiter = &reading->waiters.items[index];
	return waiter->stack_base - address <= waiter->stack_size ? index + 1 : 0;
}

/* LockStack::_top is the offset in the JavaThread at which the oops end. */
static void index_lock_stack(struct reading *reading, uint32_t index)
{
	const struct monitor_layout *layout = reading->layout;
	uint64_t thread = reading->waiters.items[index].address;
	uint64_t base = layout->lock_stack.place + layout->lock_stack_base.place;
	uint64_t top = vm_read(reading->vm, layout->lock_stack_top, thread + layout->lock_stack.place);
	if (top - base > MAX_LOCK_STACK_OOPS * sizeof(uint64_t))
		return;
	for (uint64_t slot = base; slot < top; slot += sizeof(uint64_t))
		map_put(&reading->index, BY_LOCKED, object_from_handle(reading->vm, thread + slot), index + 1);
}

static uint32_t find_anonymous_owner(struct reading *reading, const struct waiter *waiter)
{
	const struct monitor_layout *layout = reading->layout;
	uint64_t basic_lock = vm_read(reading->vm, layout->stack_locker, waiter->monitor);
	if (basic_lock)
		return find_by_stack(reading, basic_lock);
	if (!layout->lock_stack.width || !layout->lock_stack_base.width)
		return 0;
	for (uint32_t i = 0; !reading->has_locked && i < reading->waiters.count; i++)
		index_lock_stack(reading, i);
	reading->has_locked = true;
	return find_by_key(reading, BY_LOCKED, waiter->awaited);
}

static void read_monitor_owner(struct reading *reading, struct waiter *waiter)
{
	uint64_t owner = vm_read(reading->vm, reading->layout->owner, waiter->monitor);
	if (owner == 0 || owner == DEFLATER_MARKER)
		return;
	if (owner != ANONYMOUS_OWNER && reading->layout->has_owner_ids) {
		waiter->holder_id = owner;
		waiter->holder = find_by_key(reading, BY_ID, owner);
		return;
	}
	waiter->holder = owner == ANONYMOUS_OWNER ? find_anonymous_owner(reading, waiter)
						  : find_by_key(reading, BY_ADDRESS, owner);
	if (!waiter->holder && owner != ANONYMOUS_OWNER)
		waiter->holder = find_by_stack(reading, owner);
	if (waiter->holder)
		waiter->holder_id = reading->waiters.items[waiter->holder - 1].id;
	else if (owner == ANONYMOUS_OWNER && reading->has_locked && reading->layout->can_tell_unmounted_owners)
		waiter->holder_id = ANONYMOUS_OWNER;
}

static void read_monitor(struct reading *reading, struct waiter *waiter)
{
	struct vm *vm = reading->vm;
	uint64_t object = vm_read(vm, reading->layout->object, waiter->monitor);
	bool is_handle = vm->layout.major_version >= FIRST_JDK_WITH_WEAK_HANDLES;
	waiter->awaited = is_handle ? object_from_handle(vm, object) : object_from_oop(vm, object);
	waiter->klass = object_klass(vm, waiter->awaited);
	waiter->kind = waiter->state == JAVA_BLOCKED ? WAIT_BLOCKED : WAIT_FOR_NOTIFY;
	if (waiter->kind == WAIT_BLOCKED && waiter->awaited)
		read_monitor_owner(reading, waiter);
}

/* The offset of exclusiveOwnerThread in the objects of a class, or 0 if it is no AbstractOwnableSynchronizer. */
static uint32_t owner_offset(struct reading *reading, uint64_t klass)
{
	uint64_t known = map_get(&reading->index, OWNER_OFFSET, klass), ancestor = klass;
	if (known)
		return (uint32_t)known - 1;
	uint32_t offset = 0;
	for (int i = 0; ancestor && !offset && i < MAX_SUPERCLASSES; i++) {
		_cleanup_free_ char *name = klass_name(reading->vm, ancestor);
		if (name && streq(name, OWNABLE_SYNCHRONIZER))
			offset = klass_field_offset(reading->vm, ancestor, "exclusiveOwnerThread");
		ancestor = vm_read(reading->vm, reading->layout->super, ancestor);
	}
	map_put(&reading->index, OWNER_OFFSET, klass, (uint64_t)offset + 1);
	return offset;
}

static void read_blocker(struct reading *reading, struct waiter *waiter)
{
	struct vm *vm = reading->vm;
	waiter->kind = WAIT_PARKED;
	waiter->klass = object_klass(vm, waiter->awaited);
	waiter->holder_object = object_reference(vm, waiter->awaited, owner_offset(reading, waiter->klass));
	waiter->holder_id = thread_id(reading, waiter->holder_object);
	waiter->holder = find_by_key(reading, BY_ID, waiter->holder_id);
}

static void read_wait(struct reading *reading, struct waiter *waiter)
{
	if (waiter->monitor)
		read_monitor(reading, waiter);
	else if (waiter->awaited)
		read_blocker(reading, waiter);
	/* A thread that has just got a monitor still counts as blocked on it for a moment. */
	if (waiter->kind == WAIT_BLOCKED && waiter->holder && &reading->waiters.items[waiter->holder - 1] == waiter) {
		waiter->kind = WAIT_NONE;
		waiter->holder_id = waiter->holder = 0;
	}
}

/* "java.lang.Object", or for the lock of a static method, "demo.Account.class". The caller frees it. */
static char *class_text(const struct reading *reading, const struct waiter *waiter)
{
	struct vm *vm = reading->vm;
	_cleanup_free_ char *name = klass_name(vm, waiter->klass);
	if (!name || !streq(name, "java.lang.Class"))
		return take_ptr(name);
	uint32_t offset = (uint32_t)vm_read(vm, reading->layout->mirrored_klass_offset, 0);
	_cleanup_free_ char *mirrored = klass_name(vm, object_integer(vm, waiter->awaited, offset, sizeof(uint64_t)));
	return mirrored ? xasprintf("%s.class", mirrored) : take_ptr(name);
}

/* A virtual thread need not have a name, and then goes by its id as in Thread.toString(). The caller frees it. */
static char *name_or_id(struct vm *vm, uint64_t object, uint64_t id)
{
	_cleanup_free_ char *name = java_thread_name(vm, object);
	return name && name[0] ? take_ptr(name) : xasprintf("#%" PRIu64, id);
}

/* Names a holder for when it is not among the snapshot's threads. The caller frees it; NULL if it is unknown. */
static char *holder_text(const struct reading *reading, const struct waiter *waiter)
{
	struct vm *vm = reading->vm;
	if (!waiter->holder && !waiter->holder_object && waiter->holder_id == ANONYMOUS_OWNER)
		return xstrdup("a virtual thread that is not mounted");
	uint64_t object = waiter->holder ? reading->waiters.items[waiter->holder - 1].object : waiter->holder_object;
	_cleanup_free_ char *name = name_or_id(vm, object, waiter->holder_id);
	if (waiter->holder)
		return xasprintf("\"%s\"", name);
	/* A thread cannot end with a monitor, so one that no JavaThread has the id of is an unmounted virtual thread.
	 */
	if (!object)
		return reading->layout->id ? xasprintf("virtual thread %s", name) : NULL;
	_cleanup_free_ char *class = klass_name(vm, object_klass(vm, object));
	if (class && streq(class, "java.lang.VirtualThread"))
		return xasprintf("virtual thread \"%s\"", name);
	bool is_alive = java_thread_state(vm, object) != JAVA_UNKNOWN;
	return xasprintf("\"%s\"%s", name, is_alive ? "" : ", which has ended");
}

static uint32_t take_string(struct vm *vm, char *text)
{
	_cleanup_free_ char *owned = text;
	return owned ? catalog_string(vm->catalog, owned) : 0;
}

static void add_texts(const struct reading *reading, struct waiter *waiter)
{
	static const char *const verbs[] = {
		[WAIT_BLOCKED] = "blocked", [WAIT_FOR_NOTIFY] = "waiting", [WAIT_PARKED] = "parked"
	};
	struct vm *vm = reading->vm;
	if (waiter->mounted)
		waiter->mounted_text = take_string(vm, name_or_id(vm, waiter->mounted, waiter->mounted_id));
	_cleanup_free_ char *class = waiter->kind == WAIT_NONE ? NULL : class_text(reading, waiter);
	if (!class)
		return;
	waiter->awaited_text =
		take_string(vm, xasprintf("%s on %s <0x%" PRIx64 ">", verbs[waiter->kind], class, waiter->awaited));
	if (waiter->holder_id)
		waiter->holder_text = take_string(vm, holder_text(reading, waiter));
}

/* Returns false if a garbage collection ran meanwhile, and so may have moved the objects. */
static bool read_all(struct reading *reading, bool wants_texts)
{
	struct vm *vm = reading->vm;
	reading_clear(reading);
	vm_poll(vm, UINT64_MAX);
	uint64_t collections = vm->collections;
	if (vm_read(vm, reading->layout->is_gc_active, vm_read(vm, vm->layout.gc.collected_heap, 0)))
		return false;
	process_cache_reads(vm->process);
	vec_foreach(thread, reading->threads)
		add_waiter(reading, *thread);
	vec_foreach(waiter, &reading->waiters) {
		read_wait(reading, waiter);
		if (wants_texts)
			add_texts(reading, waiter);
	}
	process_uncache_reads(vm->process);
	vm_poll(vm, UINT64_MAX);
	return vm->collections == collections;
}

static struct waiter *find_waiter(const waiter_vec *waiters, uint32_t tid)
{
	size_t index = vec_partition_point(waiters, it->tid < tid);
	return index < waiters->count && waiters->items[index].tid == tid ? &waiters->items[index] : NULL;
}

/* Removes from a waiter of the first read whatever a later read does not confirm. An object's address is part of its
 * identity only if no collection has come between them. */
static void keep_confirmed(struct waiter *first, const struct waiter *later, bool may_have_moved)
{
	if (!later || later->mounted_id != first->mounted_id) {
		first->mounted_text = first->awaited_text = first->holder = first->holder_text = 0;
		return;
	}
	bool is_same_object = later->klass == first->klass && (may_have_moved || later->awaited == first->awaited);
	if (later->kind != first->kind || later->monitor != first->monitor || !is_same_object)
		first->awaited_text = 0;
	if (!first->awaited_text || later->holder_id != first->holder_id || !later->holder != !first->holder)
		first->holder = first->holder_text = 0;
}

static bool has_chain(const waiter_vec *waiters)
{
	vec_foreach(waiter, waiters)
		if (waiter->holder && waiters->items[waiter->holder - 1].holder)
			return true;
	return false;
}

/* Lists the threads that a later read needs: those of which the first found something to confirm, and their holders.
 * A holder that no thread was or carried may turn up in any, so then it needs all. */
static void list_involved(const struct reading *first, java_thread_vec *ret)
{
	const waiter_vec *waiters = &first->waiters;
	_cleanup_free_ bool *is_holder = xcalloc(waiters->count + 1, sizeof(*is_holder));
	bool needs_all = false;
	vec_foreach(waiter, waiters) {
		is_holder[waiter->holder] = true;
		needs_all |= waiter->holder_id && !waiter->holder;
	}
	for (size_t i = 0; i < waiters->count; i++)
		if (needs_all || is_holder[i + 1] || waiters->items[i].awaited_text || waiters->items[i].mounted)
			vec_add(ret, first->threads->items[i]);
}

/* Returns false if garbage collections spoil too many reads. */
static bool read_until_stable(struct reading *first)
{
	struct vm *vm = first->vm;
	_cleanup_vec_ java_thread_vec involved = { 0 };
	_cleanup_(reading_clear) struct reading later = { vm, first->layout, &involved };
	uint64_t collections = 0;
	int reads = 0, spoiled = 0;
	while (reads < MIN_READS || (reads < READS_OF_CHAINS && has_chain(&first->waiters))) {
		if (reads >= MIN_READS)
			poll(NULL, 0, PAUSE_MS);
		if (!read_all(reads == 0 ? first : &later, reads == 0)) {
			if (++spoiled > MAX_SPOILED_READS)
				return false;
			poll(NULL, 0, PAUSE_MS << (spoiled - 1));
		} else if (reads++ == 0) {
			collections = vm->collections;
			list_involved(first, &involved);
		} else {
			vec_foreach(waiter, &first->waiters)
				keep_confirmed(waiter, find_waiter(&later.waiters, waiter->tid),
					       vm->collections != collections);
		}
	}
	return true;
}

/* `numbers` gives the number of each of the snapshot's threads by its tid. */
static void describe_thread(const struct reading *reading, const struct map *numbers, struct thread *thread)
{
	struct catalog *catalog = reading->vm->catalog;
	const struct waiter *waiter = find_waiter(&reading->waiters, thread->inner_tid);
	if (!waiter)
		return;
	thread->virtual_thread = waiter->mounted_text;
	thread->awaited = thread->awaited_owner = 0;
	if (!waiter->awaited_text || !streq(catalog_text(catalog, thread->java_state), java_state_name(waiter->state)))
		return;
	thread->awaited = waiter->awaited_text;
	if (waiter->holder)
		thread->awaited_owner = (uint32_t)map_get(numbers, reading->waiters.items[waiter->holder - 1].tid, 0);
	if (!thread->awaited_owner && waiter->holder_text)
		thread->awaited =
			take_string(reading->vm, xasprintf("%s, held by %s", catalog_text(catalog, thread->awaited),
							   catalog_text(catalog, waiter->holder_text)));
}

void monitors_describe_threads(struct vm *vm, const java_thread_vec *java, thread_vec *threads)
{
	_cleanup_(reading_clear) struct reading reading = { vm, layout_of(vm), java };
	if (!read_until_stable(&reading)) {
		catalog_warn(vm->catalog, "unread-locks", 0,
			     "Locks and deadlocks are not shown, because garbage collections kept moving objects while "
			     "they were read. Try again.");
		return;
	}
	_cleanup_(map_clear) struct map numbers = { 0 };
	for (size_t i = 1; i < threads->count; i++)
		if (threads->items[i].process == vm->process->number)
			map_put(&numbers, threads->items[i].inner_tid, 0, i);
	for (size_t i = 1; i < threads->count; i++)
		if (threads->items[i].process == vm->process->number)
			describe_thread(&reading, &numbers, &threads->items[i]);
}
