#include "daemon/sampler/targets/counting.h"

#include <sys/ioctl.h>

#include "common/map.h"
#include "daemon/sampler/events/counters.h"

/* How often the events are opened afresh, in the hope that no thread is born meanwhile. */
#define MAX_OPEN_ATTEMPTS 3

struct counted_thread {
	size_t target;
	pid_t tid;
	int_vec fds; /* one for each of event_plan.counted, or none */
};

struct counting {
	const struct trial_spec *spec;
	const struct event_plan *plan;
	VEC(struct counted_thread) threads;
	struct map earlier_children; /* the pids of the targets' children from before the trial */
	size_t doubtful_tasks;       /* born while the events were opened, so perhaps without them */
	struct event_reading before[MAX_COUNTED_EVENTS]; /* what is no part of the trial */
	struct event_reading at_pause[MAX_COUNTED_EVENTS];
	bool is_paused;
};

static bool is_inherited(const struct counting *counting)
{
	return counting->spec->tid_count == 0;
}

struct counting *counting_new(const struct trial_spec *spec, const struct event_plan *plan, const target_vec *targets)
{
	struct counting counting = { .spec = spec, .plan = plan };
	_cleanup_vec_ int_vec children = { 0 };
	for (size_t i = 0; i < targets->count && plan->counted.count > 0; i++)
		task_list_children(targets->items[i].pid, &children);
	vec_foreach(child, &children)
		map_put(&counting.earlier_children, (uint64_t)*child, 0, 1);
	return xcopy(&counting, sizeof(counting));
}

static void close_thread(struct counted_thread *thread)
{
	vec_foreach(fd, &thread->fds)
		closep(fd);
	vec_free(&thread->fds);
}

/* Closing an event also takes it from the tasks that have inherited it. */
static void close_all(struct counting *counting)
{
	vec_foreach(thread, &counting->threads)
		close_thread(thread);
	vec_free(&counting->threads);
}

void counting_free(struct counting *counting)
{
	if (!counting)
		return;
	close_all(counting);
	map_clear(&counting->earlier_children);
	free(counting);
}

/* The order is that in which threads are likeliest to start others: the main thread, and then the youngest. */
static void list_threads(struct counting *counting, const struct event_set *sampled, const target_vec *targets)
{
	for (size_t index = 0; index < targets->count; index++) {
		_cleanup_vec_ int_vec tids = { 0 };
		task_list_threads(targets->items[index].pid, &tids);
		for (size_t i = 0; i < tids.count; i++) {
			pid_t tid = tids.items[i == 0 ? 0 : tids.count - i];
			if (event_set_wants(sampled, tid))
				vec_add(&counting->threads, { .target = index, .tid = tid });
		}
	}
}

static int open_thread(const struct counting *counting, const struct target *target, struct counted_thread *thread)
{
	struct attach_mode mode = { is_inherited(counting), event_set_waits_for_exec(counting->spec) };
	vec_foreach(counter, &counting->plan->counted) {
		struct perf_event_attr attr = attach_mode_apply(mode, counter->attr);
		int fd = counting->plan->host->open(&attr, thread->tid, -1);
		if (fd < 0)
			return fd;
		vec_add(&thread->fds, fd);
	}
	/* The thread may have ended since it was listed, and another user's process may have its id by now. */
	return task_has_thread(target->inspection.handles.dir_fd, thread->tid) ? 0 : -ESRCH;
}

static int open_all(struct counting *counting, const target_vec *targets, struct failure *failure)
{
	vec_foreach(thread, &counting->threads) {
		const struct target *target = &targets->items[thread->target];
		int r = open_thread(counting, target, thread);
		if (r == -ESRCH)
			close_thread(thread);
		else if (r == -EMFILE || r == -ENFILE)
			return targets_fail_descriptors(targets, ". Each event of --count needs one for each thread",
							failure);
		else if (r < 0)
			return fail(failure, r, "cannot open the events of --count on pid %d: %s", target->named_pid,
				    strerror(-r));
	}
	return 0;
}

/* How many of the tasks that `list` gives for the targets are neither listed for counting nor earlier children. */
static size_t count_newcomers(const struct counting *counting, const target_vec *targets,
			      void (*list)(pid_t pid, int_vec *ids))
{
	if (!is_inherited(counting))
		return 0;
	_cleanup_(map_clear) struct map listed = { 0 };
	vec_foreach(thread, &counting->threads)
		map_put(&listed, (uint64_t)thread->tid, 0, 1);
	_cleanup_vec_ int_vec ids = { 0 };
	vec_foreach(target, targets)
		list(target->pid, &ids);
	size_t count = 0;
	vec_foreach(id, &ids)
		count += !map_get(&listed, (uint64_t)*id, 0) && !map_get(&counting->earlier_children, (uint64_t)*id, 0);
	return count;
}

int counting_open(struct counting *counting, const struct event_set *sampled, const target_vec *targets,
		  struct failure *failure)
{
	if (counting->plan->counted.count == 0)
		return 0;
	for (unsigned attempt = 0; attempt < MAX_OPEN_ATTEMPTS; attempt++) {
		close_all(counting);
		list_threads(counting, sampled, targets);
		int r = open_all(counting, targets, failure);
		if (r < 0)
			return r;
		counting->doubtful_tasks = count_newcomers(counting, targets, task_list_threads);
		if (counting->doubtful_tasks == 0)
			break;
	}
	/* Another attempt would not help a new child, which is no target and so can only inherit. */
	counting->doubtful_tasks += count_newcomers(counting, targets, task_list_children);
	return 0;
}

void counting_close_dropped(struct counting *counting, const target_vec *targets)
{
	vec_foreach(thread, &counting->threads)
		if (targets->items[thread->target].is_dropped)
			close_thread(thread);
}

static void control(const struct counting *counting, unsigned long request)
{
	vec_foreach(thread, &counting->threads)
		vec_foreach(fd, &thread->fds)
			ioctl(*fd, request, 0);
}

void counting_enable(struct counting *counting)
{
	control(counting, PERF_EVENT_IOC_ENABLE);
}

void counting_disable(struct counting *counting)
{
	control(counting, PERF_EVENT_IOC_DISABLE);
}

/* On a hybrid CPU a thread has an event for each kind of core. Each is enabled whenever the thread runs, but running
 * only on its own cores. So take the largest time_enabled, and the sum of time_running. */
static void add_thread(const struct event_plan *plan, const struct counted_thread *thread,
		       struct event_reading totals[MAX_COUNTED_EVENTS])
{
	uint64_t enabled_ns[MAX_COUNTED_EVENTS] = { 0 };
	for (size_t i = 0; i < thread->fds.count; i++) {
		unsigned event = plan->counted.items[i].event;
		struct event_reading reading;
		if (read(thread->fds.items[i], &reading, sizeof(reading)) != sizeof(reading))
			continue;
		totals[event].count += reading.count;
		totals[event].running_ns += reading.running_ns;
		enabled_ns[event] = MAX(enabled_ns[event], reading.enabled_ns);
	}
	for (unsigned event = 0; event < MAX_COUNTED_EVENTS; event++)
		totals[event].enabled_ns += enabled_ns[event];
}

static void read_totals(const struct counting *counting, struct event_reading ret[MAX_COUNTED_EVENTS])
{
	if (counting->is_paused) {
		memcpy(ret, counting->at_pause, sizeof(counting->at_pause));
		return;
	}
	memset(ret, 0, MAX_COUNTED_EVENTS * sizeof(*ret));
	vec_foreach(thread, &counting->threads)
		add_thread(counting->plan, thread, ret);
}

void counting_restart(struct counting *counting)
{
	read_totals(counting, counting->before);
}

static uint64_t since(uint64_t before, uint64_t now)
{
	return now - MIN(before, now);
}

void counting_set_paused(struct counting *counting, bool is_paused)
{
	struct event_reading totals[MAX_COUNTED_EVENTS];
	counting->is_paused = false;
	read_totals(counting, totals);
	counting->is_paused = is_paused;
	for (unsigned event = 0; event < MAX_COUNTED_EVENTS; event++) {
		struct event_reading *before = &counting->before[event], *at_pause = &counting->at_pause[event];
		if (is_paused) {
			*at_pause = totals[event];
			continue;
		}
		before->count += since(at_pause->count, totals[event].count);
		before->enabled_ns += since(at_pause->enabled_ns, totals[event].enabled_ns);
		before->running_ns += since(at_pause->running_ns, totals[event].running_ns);
	}
}

void counting_read(const struct counting *counting, struct event_tally ret[MAX_COUNTED_EVENTS])
{
	const struct event_plan *plan = counting->plan;
	struct event_reading totals[MAX_COUNTED_EVENTS];
	read_totals(counting, totals);
	vec_foreach(counter, &plan->counted) {
		const struct event_spec *wanted = &counting->spec->counted_events[counter->event];
		const struct event_reading *before = &counting->before[counter->event], *now = &totals[counter->event];
		bool is_clock = event_spec_is_clock(wanted);
		ret[counter->event] = (struct event_tally){
			.count = since(before->count, now->count),
			.enabled_ns = since(before->enabled_ns, now->enabled_ns),
			.running_ns = since(before->running_ns, now->running_ns),
			.type = wanted->type,
			.config = wanted->config,
			.excludes_user = counter->attr.exclude_user && !is_clock,
			.excludes_kernel = counter->attr.exclude_kernel && !is_clock,
			.is_time = is_clock,
			.is_on_some_cores = event_plan_misses_core_types(plan, &plan->counted, counter->event),
		};
	}
}

void counting_warn(const struct counting *counting, struct send_queue *queue)
{
	if (counting->doubtful_tasks > 0)
		send_queue_warn(queue, "uncounted-threads",
				"The counters may be too low: the target kept starting threads or processes while they "
				"were opened, and %zu of those may be uncounted, with all that they start. With "
				"\"hotasmctl run\" none is missed.",
				counting->doubtful_tasks);
}
