#include "daemon/resolver/runtimes/hotspot/threads/thread_follower.h"

#include "common/os/clock.h"

#define FIRST_NAME_INTERVAL_NS (20 * NS_PER_MS) /* it doubles with each read */
#define LAST_NAME_INTERVAL_NS (640 * NS_PER_MS)
#define STATE_INTERVAL_NS (50 * NS_PER_MS) /* for a thread that has not run since its last sample */
#define REREAD_TIME_DIVISOR 1000           /* reading again takes at most one part in this many of the trial's time */
#define MAX_ATTEMPTS 3

void thread_follower_clear(struct thread_follower *follower)
{
	vec_free(&follower->threads);
	map_clear(&follower->by_tid);
}

void thread_follower_forget_ended(struct thread_follower *follower, const struct map *listed_tids)
{
	struct thread_follower old = *follower;
	follower->threads = (__typeof__(follower->threads)){ 0 };
	follower->by_tid = (struct map){ 0 };
	map_foreach(slot, &old.by_tid) {
		const struct followed_thread *followed = &old.threads.items[slot->value - 1];
		if (!map_get(listed_tids, slot->a, 0) && java_thread_tid(old.vm, followed->address) != slot->a)
			continue;
		vec_add(&follower->threads, *followed);
		map_put(&follower->by_tid, slot->a, 0, follower->threads.count);
	}
	thread_follower_clear(&old);
}

/* The pointer is valid until the next call. */
static struct followed_thread *find_or_add(struct thread_follower *follower, uint32_t tid)
{
	uint64_t number = map_get(&follower->by_tid, tid, 0);
	if (number)
		return &follower->threads.items[number - 1];
	map_put(&follower->by_tid, tid, 0, follower->threads.count + 1);
	return vec_add(&follower->threads, { .name_interval_ns = FIRST_NAME_INTERVAL_NS });
}

/* Stops the walk at the first thread that is known, so finding a new one costs no more among thousands. */
static bool add_if_new(void *context, struct java_thread thread)
{
	struct followed_thread *followed = find_or_add(context, thread.tid);
	bool is_new = followed->address != thread.address;
	followed->address = thread.address;
	return is_new;
}

/* The address of the JavaThread that has a tid now, or 0. */
static uint64_t locate_thread(struct thread_follower *follower, uint32_t tid)
{
	uint64_t address = find_or_add(follower, tid)->address;
	if (address && java_thread_tid(follower->vm, address) == tid)
		return address;
	java_threads_walk(follower->vm, add_if_new, follower);
	address = find_or_add(follower, tid)->address;
	return address && java_thread_tid(follower->vm, address) == tid ? address : 0;
}

static uint64_t count_collections(const struct vm *vm)
{
	return vm_read(vm, vm->layout.gc.total_collections, vm_read(vm, vm->layout.gc.collected_heap, 0));
}

static bool is_collecting(const struct vm *vm)
{
	struct vm_field field =
		vm_structs_field(vm->tables, "CollectedHeap::_is_stw_gc_active CollectedHeap::_is_gc_active");
	return vm_read(vm, field, vm_read(vm, vm->layout.gc.collected_heap, 0));
}

/* While a collector compacts the heap, a reference may lead to another String. A name that `is_in_doubt` for that
 * reason counts only if the kernel's name bears it out. */
static void set_name(const struct thread_follower *follower, struct thread *thread, const char *name, bool is_in_doubt)
{
	struct catalog *catalog = follower->vm->catalog;
	uint32_t kernel_name = thread->kernel_name ? thread->kernel_name : thread->name;
	if (!name || !name[0])
		return;
	if (is_in_doubt && !starts_with(name, catalog_text(catalog, kernel_name)) && !streq(name, "main"))
		return;
	/* When main() has returned, its thread waits for the others under a new name, which its samples do not earn. */
	if (streq(name, "DestroyJavaVM") && (thread->kernel_name || !follower->is_older_than_trial))
		return;
	thread->kernel_name = kernel_name;
	thread->name = catalog_string(catalog, name);
}

static void read_name(struct thread_follower *follower, struct thread *thread)
{
	struct vm *vm = follower->vm;
	uint64_t address = locate_thread(follower, thread->inner_tid);
	if (!address)
		return;
	uint64_t collections = count_collections(vm);
	bool was_collecting = is_collecting(vm);
	_cleanup_free_ char *name = java_thread_name(vm, java_thread_object(vm, address));
	if (java_thread_tid(vm, address) == thread->inner_tid)
		set_name(follower, thread, name, was_collecting || count_collections(vm) != collections);
}

static bool may_reread(const struct thread_follower *follower, uint64_t time_ns)
{
	return follower->vm->attached_ns + follower->reread_ns * REREAD_TIME_DIVISOR <= time_ns;
}

static void follow_name(struct thread_follower *follower, const struct thread_sample *sample)
{
	struct thread *thread = sample->thread;
	struct followed_thread *followed = find_or_add(follower, thread->inner_tid);
	/* A thread is sampled before it has its Thread object, so the first few attempts are not rationed. */
	bool is_early = !thread->kernel_name && followed->name_interval_ns < LAST_NAME_INTERVAL_NS;
	bool is_first = followed->name_due_ns == 0;
	if (sample->time_ns < followed->name_due_ns)
		return;
	if (!is_early && (!sample->locations || !may_reread(follower, sample->time_ns)))
		return;
	uint64_t start_ns = now_ns();
	followed->name_due_ns = start_ns + followed->name_interval_ns;
	followed->name_interval_ns = MIN(2 * followed->name_interval_ns, LAST_NAME_INTERVAL_NS);
	read_name(follower, thread);
	if (!is_early)
		follower->reread_ns += now_ns() - start_ns;
	/* The thread may have ended before its sample came. Asking for prompt samples saves the next ones' names.
	 * An old thread without a name is more likely one of the JVM's own, which never has one. */
	if (is_first && thread->is_young && !thread->kernel_name)
		follower->vm->process->context->has_new_jit_code = true;
}

/* The state in the Thread object now, if the stack of the thread's last sample allows it; or else unknown. */
static enum java_state read_allowed_state(struct vm *vm, const struct followed_thread *followed, uint32_t tid)
{
	enum java_state state = java_thread_state(vm, java_thread_object(vm, followed->address));
	if (!(followed->site.others & 1U << state) || java_thread_tid(vm, followed->address) != tid)
		return JAVA_UNKNOWN;
	if (state != JAVA_BLOCKED || !followed->site.is_object_wait)
		return state;
	struct vm_field awaited =
		vm_structs_field(vm->tables, "JavaThread::_current_waiting_monitor Thread::_current_waiting_monitor");
	return vm_read(vm, awaited, followed->address) ? JAVA_BLOCKED : JAVA_UNKNOWN;
}

static enum java_state follow_state(struct thread_follower *follower, const struct thread_sample *sample)
{
	uint32_t tid = sample->thread->inner_tid;
	struct followed_thread *followed = find_or_add(follower, tid);
	if (sample->locations) {
		followed->site = wait_site_find(follower->vm, sample->locations, sample->state == STATE_RUNNING);
		followed->state = followed->site.likely;
	}
	if (!followed->address)
		return JAVA_UNKNOWN;
	bool is_due = sample->time_ns >= followed->state_due_ns && may_reread(follower, sample->time_ns);
	if (!followed->site.others || (!sample->locations && !is_due))
		return followed->state;
	uint64_t start_ns = now_ns();
	enum java_state state = read_allowed_state(follower->vm, followed, tid);
	if (state != JAVA_UNKNOWN)
		followed->state = state;
	followed->state_due_ns = start_ns + STATE_INTERVAL_NS;
	if (!sample->locations)
		follower->reread_ns += now_ns() - start_ns;
	return followed->state;
}

uint32_t thread_follower_sample(struct thread_follower *follower, const struct thread_sample *sample)
{
	if (!sample->thread->inner_tid)
		return 0;
	follow_name(follower, sample);
	if (!sample->has_state)
		return 0;
	return catalog_string(follower->vm->catalog, java_state_name(follow_state(follower, sample)));
}

/* Returns false if the thread's objects could not be read. */
static bool describe_thread(struct thread_follower *follower, struct thread *thread, uint64_t address, bool with_state,
			    bool is_in_doubt)
{
	struct vm *vm = follower->vm;
	uint64_t object = java_thread_object(vm, address);
	_cleanup_free_ char *name = java_thread_name(vm, object);
	set_name(follower, thread, name, is_in_doubt);
	if (with_state)
		thread->java_state = catalog_string(vm->catalog, java_state_name(java_thread_state(vm, object)));
	return name && (!with_state || thread->java_state);
}

static void describe_once(struct thread_follower *follower, const java_thread_vec *java, thread_vec *threads,
			  bool with_states, bool is_in_doubt)
{
	struct vm *vm = follower->vm;
	vec_foreach(thread, threads) {
		const struct java_thread *found =
			thread->process == vm->process->number ? java_threads_find(java, thread->inner_tid) : NULL;
		if (!found)
			continue;
		find_or_add(follower, found->tid)->address = found->address;
		if (describe_thread(follower, thread, found->address, with_states, is_in_doubt))
			continue;
		/* A concurrent collector may have moved the objects since the cached pages were read. */
		process_uncache_reads(vm->process);
		describe_thread(follower, thread, found->address, with_states, is_in_doubt);
		process_cache_reads(vm->process);
	}
}

/* A thread that has ended since `java` was listed may have left its JavaThread's address to a new one, whose name was
 * then read for it. */
static void undo_ended(struct vm *vm, const java_thread_vec *java, thread_vec *threads, const thread_vec *before)
{
	_cleanup_(map_clear) struct map survivors = { 0 };
	java_threads_find_survivors(vm, java, &survivors);
	vec_foreach(thread, threads) {
		const struct thread *old = &before->items[thread - threads->items];
		if (thread->name == old->name && thread->java_state == old->java_state)
			continue;
		const struct java_thread *found = java_threads_find(java, thread->inner_tid);
		if (found && !map_get(&survivors, found->address, 0) &&
		    java_thread_tid(vm, found->address) != found->tid)
			*thread = *old;
	}
}

void thread_follower_describe(struct thread_follower *follower, const java_thread_vec *java, thread_vec *threads,
			      bool with_states)
{
	struct vm *vm = follower->vm;
	_cleanup_vec_ thread_vec before = { 0 };
	vec_append(&before, threads->items, threads->count);
	/* A garbage collection moves Thread and String objects, so a pass during which one began is undone. The last
	 * pass stands, since it doubts every name. */
	for (int attempt = 1;; attempt++) {
		bool is_last = attempt == MAX_ATTEMPTS;
		uint64_t collections = count_collections(vm);
		process_cache_reads(vm->process);
		describe_once(follower, java, threads, with_states, is_last || is_collecting(vm));
		process_uncache_reads(vm->process);
		if (is_last || count_collections(vm) == collections)
			break;
		memcpy(threads->items, before.items, before.count * sizeof(*before.items));
	}
	undo_ended(vm, java, threads, &before);
}
