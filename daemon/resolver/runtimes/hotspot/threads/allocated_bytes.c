#include "daemon/resolver/runtimes/hotspot/threads/allocated_bytes.h"

#include "common/os/clock.h"
#include "daemon/resolver/runtimes/hotspot/threads/java_threads.h"

/* Shorter than the sampler's quickest drain, so a new thread is read once for each batch of its samples. */
#define READING_INTERVAL_NS (5 * NS_PER_MS)
/* Readings between checkpoints matter only if the thread ends, and its figure is then a lower bound in any case. So an
 * older thread is read less often, and that figure misses at most about one part in this of its time. */
#define AGE_DIVISOR 32
/* Searches for new threads, and the readings between checkpoints, each take at most one part in this of the time. */
#define COST_DIVISOR 200
/* First readings that come later than one part in this of the trial make its figures lower bounds. */
#define LATENESS_DIVISOR 50
#define MAX_THREAD_BYTES 4096 /* of the part of a Thread that holds the fields */
#define MAX_TLAB_BYTES (16ULL << 30)

struct counter {
	uint32_t tid;
	uint64_t address; /* of the JavaThread; 0 if the tid is not known to have one */
	uint64_t vtable;  /* its first word, which its destructor changes */
	uint64_t first_bytes, bytes;
	uint64_t due_ns;   /* when a sample next causes a reading, or without an address a search */
	uint64_t noted_ns; /* when the tid was first seen */
	bool has_reading, has_ended;
};

struct counters {
	struct vm_field allocated_bytes, tlab_start, tlab_top;
	size_t thread_bytes; /* how much of a Thread to read; 0 if it lacks a field */
	VEC(struct counter) all;
	struct map by_tid;          /* an index into `all`, plus 1 */
	uint64_t first_ns, last_ns; /* of the readings; first_ns is 0 if the JVM started during the trial */
	uint64_t paused_ns;         /* between those */
	uint64_t late_ns;           /* by which the readings followed the start and the resumptions */
	bool has_seen_pause;
	uint64_t search_debt_ns, reading_debt_ns; /* see pay() */
};

static void *new_counters(struct vm *vm)
{
	struct counters *counters = xcalloc(1, sizeof(*counters));
	struct vm_field tlab;
	const struct {
		struct vm_field *field;
		const char *names;
	} wanted[] = {
		{ &counters->allocated_bytes, "Thread::_allocated_bytes" },
		{ &tlab, "Thread::_tlab" },
		{ &counters->tlab_start, "ThreadLocalAllocBuffer::_start" },
		{ &counters->tlab_top, "ThreadLocalAllocBuffer::_top" },
	};
	for (size_t i = 0; i < ARRAY_SIZE(wanted); i++) {
		*wanted[i].field = vm_structs_field(vm->tables, wanted[i].names);
		if (wanted[i].field->width == 0 || wanted[i].field->place >= MAX_THREAD_BYTES / 2 - sizeof(uint64_t)) {
			vm_warn_lacking(vm, "the bytes that threads allocate", wanted[i].names);
			return counters;
		}
	}
	counters->tlab_start.place += tlab.place;
	counters->tlab_top.place += tlab.place;
	uint64_t last_in_tlab = MAX(counters->tlab_start.place, counters->tlab_top.place);
	counters->thread_bytes = MAX(counters->allocated_bytes.place, last_in_tlab) + sizeof(uint64_t);
	return counters;
}

static void free_counters(void *state)
{
	struct counters *counters = state;
	vec_free(&counters->all);
	map_clear(&counters->by_tid);
	free(counters);
}

/* NULL if this JVM's counters cannot be read. */
static struct counters *counters_of(struct vm *vm)
{
	struct counters *counters = vm_part(vm, VM_PART_ALLOCATED_BYTES, new_counters, free_counters);
	return counters->thread_bytes ? counters : NULL;
}

static struct counter *counter_of(struct counters *counters, uint32_t tid)
{
	uint64_t found = map_get(&counters->by_tid, tid, 0);
	if (found)
		return &counters->all.items[found - 1];
	map_put(&counters->by_tid, tid, 0, counters->all.count + 1);
	return vec_add(&counters->all, { .tid = tid, .noted_ns = now_ns() });
}

/* The fields come from one read, so that they fit together. The tid is checked after it, which shows that the memory
 * had not been given to another thread. */
static void read_counter(struct vm *vm, struct counters *counters, struct counter *counter)
{
	uint64_t words[MAX_THREAD_BYTES / sizeof(uint64_t)];
	bool is_read = process_read(vm->process, counter->address, words, counters->thread_bytes) == 0;
	counter->has_ended = !is_read || (counter->has_reading && words[0] != counter->vtable) ||
			     java_thread_tid(vm, counter->address) != counter->tid;
	if (counter->has_ended)
		return;
	struct cursor copy = cursor_of(words, counters->thread_bytes);
	uint64_t start = vm_field_get(counters->tlab_start, copy), top = vm_field_get(counters->tlab_top, copy);
	uint64_t used = start && top > start && top - start < MAX_TLAB_BYTES ? top - start : 0;
	counter->bytes = vm_field_get(counters->allocated_bytes, copy) + used;
	counter->vtable = words[0];
	counter->has_reading = true;
	counters->last_ns = now_ns();
}

/* Reads the counters of all the JVM's threads, or only of those that are new. */
static void read_listed(struct vm *vm, struct counters *counters, bool only_new)
{
	_cleanup_vec_ java_thread_vec list = { 0 };
	java_threads_list(vm, &list);
	vec_foreach(thread, &list) {
		struct counter *counter = counter_of(counters, thread->tid);
		if (counter->address == thread->address && only_new)
			continue;
		/* The kernel has used the tid again, or a native thread has attached again, as the main one does to end
		 * the JVM. The earlier JavaThread's figure stands. */
		if (counter->has_reading && (counter->has_ended || counter->address != thread->address)) {
			counter->has_ended = true;
			continue;
		}
		counter->address = thread->address;
		read_counter(vm, counters, counter);
	}
	vec_foreach(counter, &counters->all)
		if (counter->has_reading && !only_new && !java_threads_find(&list, counter->tid))
			counter->has_ended = true;
}

void allocated_bytes_begin(struct vm *vm, uint64_t begin_ns)
{
	struct counters *counters = counters_of(vm);
	uint64_t now = now_ns();
	/* The JVM was attached to before a delay, and code that it freed since then has no bearing on any sample. */
	vm_poll(vm, UINT64_MAX);
	if (!counters || now < begin_ns || counters->first_ns)
		return;
	counters->first_ns = now;
	counters->late_ns = now - begin_ns;
	read_listed(vm, counters, false);
	vec_foreach(counter, &counters->all)
		counter->first_bytes = counter->bytes;
}

void allocated_bytes_pause(struct vm *vm)
{
	struct counters *counters = counters_of(vm);
	if (!counters)
		return;
	read_listed(vm, counters, false);
	counters->has_seen_pause = true;
}

void allocated_bytes_resume(struct vm *vm, uint64_t resumed_ns)
{
	struct counters *counters = counters_of(vm);
	uint64_t now = now_ns();
	/* Code that was freed during the pause has no bearing on any sample. */
	vm_poll(vm, UINT64_MAX);
	if (!counters)
		return;
	/* first_bytes grows by as much as bytes does, which for a new thread is from 0. It may wrap in between. */
	uint64_t paused_at_ns = counters->last_ns;
	vec_foreach(counter, &counters->all)
		counter->first_bytes -= counter->bytes;
	read_listed(vm, counters, false);
	vec_foreach(counter, &counters->all)
		counter->first_bytes += counter->bytes;

	counters->late_ns += now - MIN(resumed_ns, now);
	if (counters->has_seen_pause && paused_at_ns)
		counters->paused_ns += counters->last_ns - paused_at_ns;
	else
		counters->first_ns = now;
}

/* A debt is the time at which the work done so far will have been paid for. Up to a second of it may be owed, so that a
 * burst of new threads is not held up. */
static bool can_afford(uint64_t debt_ns, uint64_t now)
{
	return debt_ns < now + NS_PER_S;
}

static void pay(uint64_t *debt_ns, uint64_t started_ns)
{
	*debt_ns = MAX(*debt_ns, started_ns) + (now_ns() - started_ns) * COST_DIVISOR;
}

void allocated_bytes_follow(struct vm *vm, uint32_t tid)
{
	struct counters *counters = counters_of(vm);
	if (!counters || tid == 0 || vm->is_gone)
		return;
	struct counter *counter = counter_of(counters, tid);
	uint64_t now = now_ns();
	if (now < counter->due_ns || counter->has_ended)
		return;
	if (counter->address && can_afford(counters->reading_debt_ns, now)) {
		counter->due_ns = now + MAX(READING_INTERVAL_NS, (now - counter->noted_ns) / AGE_DIVISOR);
		read_counter(vm, counters, counter);
		pay(&counters->reading_debt_ns, now);
	} else if (!counter->address && can_afford(counters->search_debt_ns, now)) {
		/* A collector's thread will never be on the list, so the wait doubles after each search. */
		counter->due_ns = now + MAX(READING_INTERVAL_NS, now - counter->noted_ns);
		size_t known = counters->all.count;
		read_listed(vm, counters, true);
		pay(&counters->search_debt_ns, now);
		/* New threads may be short-lived. Their samples, and so their readings, then come as often as for new
		 * code. */
		if (counters->all.count > known || counter_of(counters, tid)->address)
			vm->process->context->has_new_jit_code = true;
	}
}

void allocated_bytes_report(struct vm *vm, thread_vec *threads, uint64_t begin_ns)
{
	struct counters *counters = counters_of(vm);
	if (!counters || now_ns() < begin_ns)
		return;
	if (!vm->process->context->is_paused)
		read_listed(vm, counters, false);
	uint64_t from_ns = counters->first_ns ? counters->first_ns : MAX(begin_ns, vm->process->started_ns);
	uint64_t span_ns = counters->last_ns - MIN(from_ns + counters->paused_ns, counters->last_ns);
	bool is_late = counters->late_ns > span_ns / LATENESS_DIVISOR;
	/* A tid that the kernel has used again has several entries, and its counter is that of the first. */
	_cleanup_(map_clear) struct map reported = { 0 };
	vec_foreach(thread, threads) {
		if (thread->process != vm->process->number || !map_get(&counters->by_tid, thread->inner_tid, 0))
			continue;
		const struct counter *counter = counter_of(counters, thread->inner_tid);
		if (!counter->has_reading || map_get(&reported, counter->tid, 0))
			continue;
		map_put(&reported, counter->tid, 0, 1);
		thread->has_allocated_bytes = true;
		thread->allocated_bytes = counter->bytes - MIN(counter->first_bytes, counter->bytes);
		thread->allocation_ns = span_ns;
		thread->is_allocation_partial = counter->has_ended || is_late;
	}
}

void allocated_bytes_forget_ended(struct vm *vm, const struct map *listed_tids)
{
	struct counters *counters = vm->part_states[VM_PART_ALLOCATED_BYTES];
	if (!counters)
		return;
	size_t kept = 0;
	map_clear(&counters->by_tid);
	vec_foreach(counter, &counters->all) {
		bool is_alive = counter->has_reading && !counter->has_ended;
		if (!is_alive && !map_get(listed_tids, counter->tid, 0))
			continue;
		counters->all.items[kept++] = *counter;
		map_put(&counters->by_tid, counter->tid, 0, kept);
	}
	counters->all.count = kept;
}
