#include "daemon/sampler/targets/event_set.h"

#include <fcntl.h>
#include <sys/ioctl.h>

#include "common/map.h"

/* A thread's events are event_count consecutive entries of event_set.events. */
struct attached_thread {
	size_t target, first_event, event_count;
	pid_t tid;
};

struct event_set {
	const struct trial_spec *spec;
	const struct event_plan *plan;
	struct backend *backend;
	struct tracker *tracker; /* may be NULL */
	pid_t wanted_tids[MAX_TARGETS];
	opened_event_vec events;
	VEC(struct attached_thread) threads;
	struct map seen_tids;
	unsigned complete_rounds;
	unsigned rounds; /* the attach rounds that found a new thread */
	bool is_enabled;
};

struct event_set *event_set_new(const struct trial_spec *spec, const struct event_plan *plan, struct backend *backend,
				struct tracker *tracker)
{
	struct event_set set = { .spec = spec, .plan = plan, .backend = backend, .tracker = tracker };
	for (uint32_t i = 0; i < spec->tid_count; i++)
		set.wanted_tids[i] = task_from_caller(spec, spec->tids[i]);
	return xcopy(&set, sizeof(set));
}

static void close_events(struct event_set *set, size_t first, size_t count)
{
	for (size_t i = first; i < first + count; i++)
		closep(&set->events.items[i].fd);
}

void event_set_free(struct event_set *set)
{
	if (!set)
		return;
	close_events(set, 0, set->events.count);
	vec_free(&set->events);
	vec_free(&set->threads);
	map_clear(&set->seen_tids);
	free(set);
}

bool event_set_wants(const struct event_set *set, pid_t tid)
{
	for (uint32_t i = 0; i < set->spec->tid_count; i++)
		if (set->wanted_tids[i] == tid)
			return true;
	return set->spec->tid_count == 0;
}

static int attach_thread(struct event_set *set, struct target *target, size_t target_index, pid_t tid)
{
	struct attach_mode mode = { set->spec->tid_count == 0, event_set_waits_for_exec(set->spec) };
	size_t first = set->events.count;
	int r = 0;
	if (set->tracker)
		r = tracker_attach(set->tracker, tid, &set->events);
	if (r == 0 && event_set_wants(set, tid) && set->plan->traits.opens_events_up_front)
		r = set->backend->ops->attach(set->backend, tid, set->rounds, mode, &set->events);

	/* The thread may have ended since it was listed, and another user's process may have its id by now. */
	if (set->events.count > first && !task_has_thread(target->inspection.handles.dir_fd, tid))
		r = -ESRCH;
	if (r < 0) {
		close_events(set, first, set->events.count - first);
		set->events.count = first;
		return r;
	}
	vec_add(&set->threads, { target_index, first, set->events.count - first, tid });
	if (event_set_wants(set, tid))
		vec_add(&target->tids, tid);
	return 0;
}

static int check_wanted(const struct event_set *set, struct failure *failure)
{
	for (uint32_t i = 0; i < set->spec->tid_count; i++)
		if (!map_get(&set->seen_tids, (uint64_t)set->wanted_tids[i], 0))
			return fail(failure, -ESRCH, "pid %d has no thread %d. List its threads with \"ps -L -p %d\"",
				    set->spec->pids[0], set->spec->tids[i], set->spec->pids[0]);
	return 0;
}

static bool has_new_threads(const struct event_set *set, const target_vec *targets)
{
	_cleanup_vec_ int_vec tids = { 0 };
	vec_foreach(target, targets)
		task_list_threads(target->pid, &tids);
	vec_foreach(tid, &tids)
		if (!map_get(&set->seen_tids, (uint64_t)*tid, 0))
			return true;
	return false;
}

static const char *advice_for_descriptors(const struct event_set *set)
{
	bool can_use_bpf = geteuid() == 0 && set->spec->backend == BACKEND_PERF;
	return can_use_bpf ? ". --backend bpf needs only one for each thread" : "";
}

int event_set_attach_round(struct event_set *set, target_vec *targets, struct failure *failure)
{
	/* Do the backend's slow work, such as loading BPF programs, before listing the threads. A thread that has to
	 * wait for its events could start another and end, and the new one would inherit none. */
	if (set->backend->ops->prepare && set->plan->traits.opens_events_up_front &&
	    (set->rounds == 0 || has_new_threads(set, targets)))
		set->backend->ops->prepare(set->backend, set->rounds);
	int found = 0;
	bool has_missed = false;
	for (size_t index = 0; index < targets->count; index++) {
		struct target *target = &targets->items[index];
		_cleanup_vec_ int_vec tids = { 0 };
		task_list_threads(target->pid, &tids);
		/* The youngest first: they are the likeliest to end, or to start others, before their turn. */
		for (size_t i = tids.count; i-- > 0;) {
			pid_t tid = tids.items[i];
			if (map_get(&set->seen_tids, (uint64_t)tid, 0))
				continue;
			map_put(&set->seen_tids, (uint64_t)tid, 0, 1);
			found++;
			int r = attach_thread(set, target, index, tid);
			has_missed |= r == -ESRCH;
			if (r == -EMFILE || r == -ENFILE)
				return targets_fail_descriptors(targets, advice_for_descriptors(set), failure);
			if (r < 0 && r != -ESRCH)
				return fail(failure, r, "cannot open the events on pid %d: %s", target->named_pid,
					    strerror(-r));
		}
	}
	set->rounds += found > 0;
	set->complete_rounds += !has_missed;
	int r = check_wanted(set, failure);
	return r < 0 ? r : found;
}

unsigned event_set_complete_rounds(const struct event_set *set)
{
	return set->complete_rounds;
}

void event_set_sample_thread(struct event_set *set, struct tree *tree, pid_t pid, pid_t tid)
{
	size_t first = set->events.count;
	int r = set->backend->ops->attach(set->backend, tid, 0, (struct attach_mode){ 0 }, &set->events);
	if (r == 0 && !tree_is_allowed(tree, pid, tid))
		r = -EACCES;
	if (r != 0) {
		close_events(set, first, set->events.count - first);
		return;
	}
	for (size_t i = first; i < set->events.count; i++)
		ioctl(set->events.items[i].fd, PERF_EVENT_IOC_ENABLE, 0);
}

bool event_set_may_overlap(const struct event_set *set)
{
	return set->rounds > 1 && set->plan->traits.opens_events_up_front;
}

static void control_sampling(struct event_set *set, unsigned long request)
{
	set->is_enabled = request == PERF_EVENT_IOC_ENABLE;
	vec_foreach(event, &set->events)
		if (event->fd >= 0 && event->counter >= 0)
			ioctl(event->fd, request, 0);
}

int event_set_attach_cpus(struct event_set *set, int cgroup_fd)
{
	close_events(set, 0, set->events.count);
	set->events.count = set->threads.count = 0;
	_cleanup_vec_ int_vec cpus = { 0 };
	int r = perf_host_read_cpus(set->plan->host, "devices/system/cpu/online", &cpus);
	for (size_t i = 0; i < cpus.count && r == 0; i++) {
		size_t first = set->events.count;
		r = set->backend->ops->attach_cpu(set->backend, cpus.items[i], cgroup_fd, &set->events);
		vec_add(&set->threads, { .first_event = first, .event_count = set->events.count - first });
		if (r == -ENODEV)
			r = 0;
	}
	if (set->is_enabled)
		control_sampling(set, PERF_EVENT_IOC_ENABLE);
	return r;
}

void event_set_close_dropped(struct event_set *set, const target_vec *targets)
{
	vec_foreach(thread, &set->threads)
		if (targets->items[thread->target].is_dropped)
			close_events(set, thread->first_event, thread->event_count);
}

void event_set_enable(struct event_set *set)
{
	control_sampling(set, PERF_EVENT_IOC_ENABLE);
}

void event_set_disable(struct event_set *set)
{
	control_sampling(set, PERF_EVENT_IOC_DISABLE);
}

static bool read_event(const struct opened_event *opened, const struct event_plan *plan, unsigned event,
		       struct event_reading *ret)
{
	if (opened->counter < 0 || plan->counters.items[opened->counter].event != event)
		return false;
	return read(opened->fd, ret, sizeof(*ret)) == sizeof(*ret);
}

uint64_t event_set_total(const struct event_set *set, unsigned event, const struct threads *threads)
{
	uint64_t total = 0;
	struct event_reading reading;
	vec_foreach(thread, &set->threads) {
		if (threads && threads_is_idle(threads, thread->tid))
			continue;
		for (size_t i = thread->first_event; i < thread->first_event + thread->event_count; i++)
			if (read_event(&set->events.items[i], set->plan, event, &reading))
				total += reading.count;
	}
	return total;
}

double event_set_counted_share(const struct event_set *set, unsigned event)
{
	/* A thread has an event for each CPU or kind of core. Each counts as enabled whenever the thread runs, but as
	 * running only on its own CPUs. So take the largest time_enabled, and the sum of time_running. */
	uint64_t enabled_ns = 0, running_ns = 0;
	vec_foreach(thread, &set->threads) {
		uint64_t thread_enabled_ns = 0;
		for (size_t i = thread->first_event; i < thread->first_event + thread->event_count; i++) {
			struct event_reading reading;
			if (!read_event(&set->events.items[i], set->plan, event, &reading))
				continue;
			thread_enabled_ns = MAX(thread_enabled_ns, reading.enabled_ns);
			running_ns += reading.running_ns;
		}
		enabled_ns += thread_enabled_ns;
	}
	return running_ns < enabled_ns ? (double)running_ns / (double)enabled_ns : 1;
}
