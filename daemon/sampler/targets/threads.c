#include "daemon/sampler/targets/threads.h"

#include <fcntl.h>

#include "common/map.h"
#include "common/os/clock.h"
#include "common/os/io.h"

struct thread {
	pid_t tid;
	struct thread_owner owner;
	struct thread_record record;  /* its number is 0 until the resolver knows it */
	uint64_t base_ns;             /* its CPU time before the trial and in pauses */
	uint64_t read_ns, read_at_ns; /* the last reading, and when it was taken */
	uint64_t later_ns;            /* the CPU time that its samples since that reading stand for */
	bool has_name, was_sampled, was_read, has_changed, is_settled;
	bool is_active, has_samples; /* is_active: it was born or sampled during the trial */
	unsigned updates_since_exit; /* 0 while it lives */
};

struct threads {
	const struct trial_spec *spec;
	struct map by_tid;
	VEC(struct thread *) all;
	size_t live_count, born_count, active_count, unsampled_count;
	bool is_paused;
	bool has_read_all; /* the last update read every thread's CPU time */
};

struct threads *threads_new(const struct trial_spec *spec)
{
	struct threads *threads = xcalloc(1, sizeof(*threads));
	threads->spec = spec;
	return threads;
}

void threads_free(struct threads *threads)
{
	if (!threads)
		return;
	vec_foreach(thread, &threads->all)
		free(*thread);
	vec_free(&threads->all);
	map_clear(&threads->by_tid);
	free(threads);
}

static struct thread *find(const struct threads *threads, pid_t tid)
{
	return map_get_pointer(&threads->by_tid, (uint64_t)tid, 0);
}

static void mark_exited(struct threads *threads, struct thread *thread)
{
	if (thread && thread->updates_since_exit == 0) {
		thread->updates_since_exit = 1;
		threads->live_count--;
		threads->unsampled_count += thread->is_active && !thread->has_samples;
	}
}

static struct thread *add(struct threads *threads, struct thread_owner owner, pid_t tid)
{
	mark_exited(threads, find(threads, tid));
	struct thread *thread = xcalloc(1, sizeof(*thread));
	*thread = (struct thread){ .tid = tid, .owner = owner, .record.process = owner.number };
	owner.resolver->references++;
	vec_add(&threads->all, thread);
	map_put_pointer(&threads->by_tid, (uint64_t)tid, 0, thread);
	threads->live_count++;
	return thread;
}

static int read_entry(const struct thread *thread, const char *name, char *text, size_t size)
{
	char path[64];
	snprintf(path, sizeof(path), "/proc/%d/task/%d/%s", thread->owner.pid, thread->tid, name);
	return io_read_text(AT_FDCWD, path, text, size);
}

static void read_cpu_time(struct threads *threads, struct thread *thread)
{
	char text[96];
	if (thread->updates_since_exit || thread->is_settled)
		return;
	int r = read_entry(thread, "schedstat", text, sizeof(text));
	if (r == -ENOENT || r == -ESRCH)
		mark_exited(threads, thread);
	thread->was_read = true;
	if (threads->spec->is_system_wide)
		return;
	uint64_t cpu_ns = r > 0 ? strtoull(text, NULL, 10) : 0;
	if (cpu_ns == 0 || cpu_ns < thread->read_ns)
		return;
	if (threads->is_paused)
		thread->base_ns += cpu_ns - thread->read_ns - thread->later_ns;
	thread->read_ns = cpu_ns;
	thread->read_at_ns = now_ns();
	thread->later_ns = 0;
}

static void read_identity(const struct threads *threads, struct thread *thread)
{
	char name[TASK_NAME_BYTES + 1];
	int length = thread->has_name ? 0 : read_entry(thread, "comm", name, sizeof(name));
	if (length > 0)
		copy_text(thread->record.name, (size_t)length, name);
	thread->has_name |= length > 0;

	unsigned level = threads->spec->caller_pid_level;
	if (level == 0)
		thread->record.tid = (uint32_t)thread->tid;
	if (!thread->owner.is_nested) {
		thread->record.inner_tid = (uint32_t)thread->tid;
		return;
	}
	struct proc_status status;
	_cleanup_close_ int dir_fd = proc_open(thread->tid);
	if (dir_fd >= 0 && proc_read_status(dir_fd, &status, NULL) == 0 && status.tgid == thread->owner.pid &&
	    level < status.level_count) {
		thread->record.tid = (uint32_t)status.tids[level];
		thread->record.inner_tid = (uint32_t)status.tids[status.level_count - 1];
	}
}

static void announce(struct threads *threads, struct thread *thread)
{
	struct thread_record *record = &thread->record;
	struct resolver_process *resolver = thread->owner.resolver;
	bool is_new = record->thread == 0;
	if (is_new) {
		read_identity(threads, thread);
		record->thread = resolver->last_thread_number + 1;
	}
	thread->has_changed = send_queue_add_record(resolver->queue, RECORD_THREAD, record) < 0;
	if (is_new && thread->has_changed)
		record->thread = 0;
	else if (is_new)
		resolver->last_thread_number++;
}

static bool is_same_owner(struct thread_owner a, struct thread_owner b)
{
	return a.resolver == b.resolver && a.number == b.number;
}

static void mark_active(struct threads *threads, struct thread *thread)
{
	threads->active_count += !thread->is_active;
	thread->is_active = true;
}

/* When a process moves to another resolver, each gets the CPU time that its threads used under it. */
static struct thread *add_or_move(struct threads *threads, struct thread_owner owner, pid_t tid)
{
	struct thread *old = find(threads, tid);
	bool is_moving = old && old->owner.pid == owner.pid && old->updates_since_exit == 0;
	if (is_moving)
		old->has_samples = true;
	struct thread *thread = add(threads, owner, tid);
	if (is_moving)
		thread->base_ns = thread->read_ns = old->read_ns + old->later_ns;
	return thread;
}

static bool is_known(const struct threads *threads, struct thread_owner owner, pid_t tid)
{
	const struct thread *thread = find(threads, tid);
	return thread && thread->updates_since_exit == 0 && is_same_owner(thread->owner, owner);
}

void threads_add_existing(struct threads *threads, struct thread_owner owner, pid_t tid)
{
	if (owner.number && !is_known(threads, owner, tid))
		add_or_move(threads, owner, tid);
}

void threads_add_born(struct threads *threads, struct thread_owner owner, pid_t tid, pid_t parent_tid)
{
	if (owner.number == 0 || is_known(threads, owner, tid))
		return;
	struct thread *parent = find(threads, parent_tid), *thread = add(threads, owner, tid);
	thread->record.is_young = true;
	threads->born_count++;
	if (!threads->is_paused)
		mark_active(threads, thread);
	if (parent && !parent->has_name)
		read_identity(threads, parent);
	/* If the parent ended before its name could be read, the new thread's own is read later. */
	if (parent && parent->has_name)
		threads_rename(threads, thread->tid, parent->record.name);
}

void threads_rename(struct threads *threads, pid_t tid, const char *name)
{
	struct thread *thread = find(threads, tid);
	if (!thread)
		return;
	copy_text(thread->record.name, sizeof(thread->record.name), name);
	thread->has_name = thread->has_changed = true;
}

void threads_settle(struct threads *threads, pid_t tid, const char *name, uint64_t cpu_ns)
{
	struct thread *thread = find(threads, tid);
	if (!thread || thread->updates_since_exit || cpu_ns < thread->read_ns)
		return;
	threads_rename(threads, tid, name);
	thread->read_ns = cpu_ns;
	thread->is_settled = true;
}

void threads_exit(struct threads *threads, pid_t tid)
{
	struct thread *thread = find(threads, tid);
	if (!thread)
		return;
	/* A main thread stays readable, with its exact total, until it is reaped. */
	if (tid == thread->owner.pid)
		read_cpu_time(threads, thread);
	mark_exited(threads, thread);
}

void threads_exit_all(struct threads *threads, pid_t pid)
{
	vec_foreach(thread, &threads->all)
		if ((*thread)->owner.pid == pid)
			mark_exited(threads, *thread);
}

void threads_check_all(struct threads *threads)
{
	vec_foreach(thread, &threads->all) {
		read_cpu_time(threads, *thread);
		(*thread)->has_name &= (*thread)->updates_since_exit > 0;
	}
}

void threads_begin(struct threads *threads)
{
	vec_foreach(thread, &threads->all) {
		read_cpu_time(threads, *thread);
		(*thread)->base_ns = (*thread)->read_ns;
	}
}

void threads_set_paused(struct threads *threads, bool is_paused)
{
	vec_foreach(thread, &threads->all)
		read_cpu_time(threads, *thread);
	threads->is_paused = is_paused;
}

uint64_t threads_count_sample(struct threads *threads, struct thread_owner owner, pid_t tid, uint64_t time_ns,
			      uint64_t cpu_ns)
{
	struct thread *thread = find(threads, tid);
	if (!thread || !is_same_owner(thread->owner, owner))
		thread = add_or_move(threads, owner, tid);
	mark_active(threads, thread);
	/* A first sample can arrive after the exit record, at which the thread was counted as unsampled. */
	if (thread->updates_since_exit && !thread->has_samples && threads->unsampled_count > 0)
		threads->unsampled_count--;
	thread->has_samples = true;
	if (thread->record.thread == 0)
		announce(threads, thread);
	if (time_ns > thread->read_at_ns)
		thread->later_ns += cpu_ns;
	thread->was_sampled = true;
	return thread->record.thread;
}

static void update(struct threads *threads, struct thread *thread, bool is_due)
{
	/* A system-wide trial reads a thread only once, in case its exit record came before its first sample. */
	if (is_due && !(threads->spec->is_system_wide && thread->was_read))
		read_cpu_time(threads, thread);
	if (!thread->has_name && thread->record.thread && !thread->updates_since_exit) {
		read_identity(threads, thread);
		thread->has_changed = true;
	}
	uint64_t cpu_ns = thread->read_ns - thread->base_ns + thread->later_ns;
	thread->has_changed |= cpu_ns != thread->record.cpu_ns;
	thread->record.cpu_ns = cpu_ns;
	thread->was_sampled = false;
	if (thread->has_changed && (cpu_ns > 0 || thread->record.thread))
		announce(threads, thread);
}

/* Returns false if the resolver's queue has no room for that yet. */
static bool announce_end(struct threads *threads, struct thread *thread)
{
	if (thread->record.thread == 0)
		return true;
	thread->record.has_ended = true;
	announce(threads, thread);
	thread->record.has_ended = false;
	return !thread->has_changed;
}

void threads_update(struct threads *threads, bool all)
{
	size_t kept = 0;
	vec_foreach(entry, &threads->all) {
		struct thread *thread = *entry;
		update(threads, thread, all || thread->was_sampled);
		/* An ended thread is kept for two more updates, since its last samples can arrive after its exit
		 * record. */
		if (thread->updates_since_exit > 0)
			thread->updates_since_exit++;
		if (thread->updates_since_exit <= 3 || !announce_end(threads, thread)) {
			threads->all.items[kept++] = thread;
			continue;
		}
		if (find(threads, thread->tid) == thread)
			map_put(&threads->by_tid, (uint64_t)thread->tid, 0, 0);
		thread->owner.resolver->references--;
		free(thread);
	}
	threads->all.count = kept;
	threads->has_read_all = all;
}

bool threads_has(const struct threads *threads, pid_t tid)
{
	return find(threads, tid) != NULL;
}

bool threads_is_idle(const struct threads *threads, pid_t tid)
{
	const struct thread *thread = find(threads, tid);
	if (!threads->has_read_all || !thread || thread->updates_since_exit)
		return false;
	return thread->read_ns > 0 && thread->read_ns == thread->base_ns;
}

size_t threads_live_count(const struct threads *threads)
{
	return threads->live_count;
}

size_t threads_born_count(const struct threads *threads)
{
	return threads->born_count;
}

size_t threads_active_count(const struct threads *threads)
{
	return threads->active_count;
}

size_t threads_unsampled_count(const struct threads *threads)
{
	return threads->unsampled_count;
}
