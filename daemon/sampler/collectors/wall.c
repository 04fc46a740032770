#include "daemon/sampler/collectors/wall.h"

#include <inttypes.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "common/map.h"
#include "common/os/clock.h"
#include "daemon/sampler/collectors/running_check.h"
#include "daemon/sampler/collectors/thread_probe.h"
#include "daemon/sampler/collectors/ticker.h"

#define SNAPSHOT_RETRY_NS NS_PER_MS
#define MAX_STACKLESS_TICKS 32 /* of one thread; the oldest is then sent with its pc alone */
#define CHECK_INTERVAL_NS NS_PER_S
#define LATE_TICK_NS (100 * NS_PER_US) /* more than it takes to wake on a free CPU */
#define SHORT_SLICE_NS (100 * NS_PER_US)

/* A tick that found a thread asleep, which woke before its stack had been copied. */
struct stackless_tick {
	uint64_t pc, sp, weight_ns;
	enum thread_state state;
};

struct watched {
	pid_t pid, tid;
	uint64_t counter;        /* when its stack was last sent from off the CPU, or 0 */
	uint64_t copied_counter; /* when its stack was last copied */
	uint64_t listed_counter; /* at the last tick */
	enum thread_state state;
	uint32_t owed;
	uint64_t owed_ns, seen_ns;
	bool is_answered;
	VEC(struct stackless_tick) stackless;
	struct running_check check;
	uint64_t checked_ns;
	bool has_run; /* since then */
};

struct wall {
	const struct trial_spec *order;
	struct attachment *attachment;
	struct send_queue *queue;
	wall_handler *handler;
	void *context;
	struct thread_probe *probe;
	struct map by_tid;
	VEC(struct watched *) all;
	uint32_t frequency_hz;
	struct ticker ticker;
	uint64_t first_tick_ns, tick_ns, weight_ns;
	bool is_tick_late;
	double worst_skew;
	byte_vec stacks;
};

static void limit_frequency(struct wall *wall, size_t thread_count, uint64_t allowed_per_second)
{
	bool is_budget = allowed_per_second < MAX_WALL_SAMPLES_PER_SECOND;
	uint64_t most = is_budget ? allowed_per_second : MAX_WALL_SAMPLES_PER_SECOND;
	uint32_t limit = (uint32_t)MAX((most - 1) / MAX(thread_count, 1), 1);
	if (wall->frequency_hz <= limit || wall->order->is_snapshot)
		return;
	wall->frequency_hz = limit;
	send_queue_warn(wall->queue, is_budget ? "frequency-lowered" : "frequency-clamped",
			"With %zu threads the trial ran at %u Hz, to stay under %" PRIu64
			" samples a second%s. Choose threads with --tid.",
			thread_count, limit, most,
			is_budget ? ", its share of the machine's limit \"samples-per-second\"" : "");
}

/* A tick that is late is no longer at a random moment. Timer slack would let it share an interrupt with a thread's
 * wake-up, and a long time slice would make it wait until the thread sleeps. From Linux 6.12, a short slice lets this
 * process run sooner after it wakes, with no larger share of the CPU; older kernels ignore it. */
static void ask_for_prompt_wakeups(void)
{
	/* The kernel's struct sched_attr, which glibc declares only from 2.41. */
	struct {
		uint32_t size, policy;
		uint64_t flags;
		int32_t nice;
		uint32_t priority;
		uint64_t runtime_ns, deadline_ns, period_ns;
	} attr = { 0 };
	prctl(PR_SET_TIMERSLACK, 1UL);
	if (syscall(SYS_sched_getattr, 0, &attr, sizeof(attr), 0) < 0 || attr.policy != SCHED_OTHER)
		return;
	attr.runtime_ns = SHORT_SLICE_NS;
	syscall(SYS_sched_setattr, 0, &attr, 0);
}

struct wall *wall_new(const struct trial_spec *order, struct attachment *attachment, struct send_queue *queue,
		      wall_handler *handler, void *context)
{
	struct wall wall = { order,   attachment, queue,
			     handler, context,    thread_probe_new(order->backend != BACKEND_PERF) };
	memcpy(wall.ticker.random, &(uint64_t){ now_ns() }, sizeof(wall.ticker.random));
	if (!order->is_snapshot)
		ask_for_prompt_wakeups();
	wall.frequency_hz = attachment->plan.wall_hz;
	limit_frequency(&wall, threads_live_count(attachment->threads), order->samples_per_second);
	return xcopy(&wall, sizeof(wall));
}

static void watched_free(struct watched *thread)
{
	vec_free(&thread->stackless);
	free(thread);
}

void wall_free(struct wall *wall)
{
	if (!wall)
		return;
	vec_foreach(thread, &wall->all)
		watched_free(*thread);
	vec_free(&wall->all);
	vec_free(&wall->stacks);
	map_clear(&wall->by_tid);
	thread_probe_free(wall->probe);
	free(wall);
}

uint32_t wall_frequency_hz(const struct wall *wall)
{
	return wall->frequency_hz;
}

uint64_t wall_deadline_ns(const struct wall *wall)
{
	return wall->ticker.due_ns;
}

static struct watched *watch(struct wall *wall, pid_t pid, pid_t tid)
{
	struct watched *thread = map_get_pointer(&wall->by_tid, (uint64_t)tid, (uint64_t)pid);
	if (!thread) {
		thread = *vec_add(&wall->all, xcopy(&(struct watched){ .pid = pid, .tid = tid }, sizeof(*thread)));
		map_put_pointer(&wall->by_tid, (uint64_t)tid, (uint64_t)pid, thread);
	}
	thread->seen_ns = wall->tick_ns;
	return thread;
}

static void owe(struct wall *wall, struct watched *thread)
{
	if (wall->order->is_snapshot && thread->owed == 0)
		event_set_sample_thread(wall->attachment->events, wall->attachment->tree, thread->pid, thread->tid);
	thread->counter = 0;
	thread->owed = wall->order->is_snapshot ? 1 : thread->owed + 1;
	thread->owed_ns += wall->weight_ns;
	running_check_note(&thread->check, true, wall->weight_ns);
}

static void pay(struct wall *wall, struct watched *thread, struct sample sample)
{
	sample.period = thread->owed ? thread->owed_ns / thread->owed : 0;
	for (; thread->owed > 0; thread->owed--)
		thread->is_answered =
			wall->handler(wall->context, &sample, STATE_RUNNING, false) && wall->order->is_snapshot;
	thread->owed_ns = thread->counter = 0;
}

static struct sample sample_of(const struct wall *wall, const struct watched *thread)
{
	return (struct sample){
		.time_ns = wall->tick_ns, .period = wall->weight_ns, .pid = thread->pid, .tid = thread->tid
	};
}

static void send_without_stack(struct wall *wall, struct watched *thread, const struct stackless_tick *tick)
{
	struct sample sample = sample_of(wall, thread);
	sample.address = tick->pc;
	sample.period = tick->weight_ns;
	wall->handler(wall->context, &sample, tick->state, false);
}

/* To count the thread as running instead would favour that state by the time that a copy takes. */
static void keep_for_later_stack(struct wall *wall, struct watched *thread, const struct thread_view *view)
{
	const uint64_t *values = view->registers.values;
	if (thread->stackless.count == MAX_STACKLESS_TICKS) {
		send_without_stack(wall, thread, &thread->stackless.items[0]);
		vec_remove(&thread->stackless, 0, 1);
	}
	uint64_t pc = view->registers.known ? values[REGISTER_PC] : 0;
	vec_add(&thread->stackless, { pc, values[REGISTER_SP], wall->weight_ns, view->state });
	running_check_note(&thread->check, false, wall->weight_ns);
	thread->counter = 0;
}

/* Completes the ticks that found the thread where `sent`, its last sample, did. */
static void share_stack(struct wall *wall, struct watched *thread, const struct sample *sent)
{
	size_t kept = 0;
	vec_foreach(tick, &thread->stackless) {
		if (tick->pc != sent->address || tick->sp != sent->registers.values[REGISTER_SP]) {
			thread->stackless.items[kept++] = *tick;
			continue;
		}
		struct sample sample = sample_of(wall, thread);
		sample.period = tick->weight_ns;
		wall->handler(wall->context, &sample, tick->state, true);
	}
	thread->stackless.count = kept;
}

/* Sends the ticks that still wait for a stack, without one. */
static void send_pending(struct wall *wall, struct watched *thread)
{
	pay(wall, thread, sample_of(wall, thread));
	vec_foreach(tick, &thread->stackless)
		send_without_stack(wall, thread, tick);
	thread->stackless.count = 0;
}

/* Sends the threads in `views`, which were all off the CPU, unless they have run by the time their stacks are copied.
 */
static void copy_stacks(struct wall *wall, pid_t pid, thread_view_vec *views)
{
	size_t room = wall->order->stack_bytes;
	_cleanup_free_ size_t *sizes = xcalloc(views->count, sizeof(*sizes));
	wall->stacks.count = 0;
	for (size_t i = 0; i < views->count; i++) {
		const struct registers *registers = &views->items[i].registers;
		vec_reserve(&wall->stacks, room);
		if (registers->known & 1U << REGISTER_SP)
			sizes[i] = tree_read_memory(wall->attachment->tree, pid, registers->values[REGISTER_SP],
						    wall->stacks.items + wall->stacks.count, room);
		wall->stacks.count += sizes[i];
	}
	thread_probe_confirm(wall->probe, pid, views);
	/* Unlike an event, a look from outside goes on working after a setuid exec. */
	bool is_allowed = tree_is_allowed(wall->attachment->tree, pid, pid);

	for (size_t i = 0, offset = 0; i < views->count && is_allowed; offset += sizes[i++]) {
		const struct thread_view *view = &views->items[i];
		struct watched *thread = watch(wall, pid, view->tid);
		if (view->is_on_cpu) {
			if (view->state == STATE_RUNNING || wall->order->is_snapshot)
				owe(wall, thread);
			else
				keep_for_later_stack(wall, thread, view);
			continue;
		}
		struct sample sample = sample_of(wall, thread);
		sample.registers = view->registers;
		sample.address = view->registers.known ? view->registers.values[REGISTER_PC] : 0;
		sample.stack = cursor_of(wall->stacks.items + offset, sizes[i]);
		bool is_sent = wall->handler(wall->context, &sample, view->state, false);
		if (is_sent)
			share_stack(wall, thread, &sample);
		running_check_note(&thread->check, view->state == STATE_RUNNING, wall->weight_ns);
		/* The thread may have mapped the code that it waits in after the sideband records were last drained. So
		 * only a second copy, by which time they have been, stands for the rest of its wait. */
		thread->counter = is_sent && thread->copied_counter == view->counter ? view->counter : 0;
		thread->copied_counter = view->counter;
		thread->state = view->state;
		thread->is_answered = is_sent && wall->order->is_snapshot;
		thread->owed = thread->is_answered ? 0 : thread->owed;
	}
}

/* A sampler that shares a CPU with a thread often gets it only when the thread goes to sleep. So if a late tick finds a
 * thread asleep that has just run, the scheduler's count decides whether the tick was due while it ran. */
static bool was_running_when_due(const struct wall *wall, const struct watched *thread, const struct thread_view *view)
{
	if (!wall->is_tick_late || view->state == STATE_RUNNING || thread->check.start_ns == 0)
		return false;
	return running_check_is_behind(&thread->check, running_check_read(thread->pid, thread->tid), wall->weight_ns);
}

static void look_at_process(struct wall *wall, pid_t pid)
{
	enum {
		BATCH = 256
	};
	_cleanup_vec_ thread_view_vec views = { 0 }, changed = { 0 };
	thread_probe_list(wall->probe, pid, &views);
	vec_foreach(view, &views) {
		struct watched *thread =
			event_set_wants(wall->attachment->events, view->tid) ? watch(wall, pid, view->tid) : NULL;
		if (!thread || thread->is_answered)
			continue;
		if (thread->counter && thread->counter == view->counter && !view->is_on_cpu) {
			struct sample sample = sample_of(wall, thread);
			enum thread_state state = view->has_details ? view->state : thread->state;
			wall->handler(wall->context, &sample, state, true);
			running_check_note(&thread->check, state == STATE_RUNNING, wall->weight_ns);
			continue;
		}
		bool has_just_run = thread->listed_counter && thread->listed_counter != view->counter;
		thread->listed_counter = view->counter;
		thread->has_run |= has_just_run;
		thread_probe_add_details(pid, view);
		if (!view->has_details)
			thread->is_answered = wall->order->is_snapshot;
		else if (view->is_on_cpu || (has_just_run && was_running_when_due(wall, thread, view)))
			owe(wall, thread);
		else
			vec_add(&changed, *view);
		if (changed.count == BATCH) {
			copy_stacks(wall, pid, &changed);
			changed.count = 0;
		}
	}
	if (changed.count > 0)
		copy_stacks(wall, pid, &changed);
}

static void forget_ended(struct wall *wall)
{
	size_t kept = 0;
	vec_foreach(entry, &wall->all) {
		struct watched *thread = *entry;
		if (thread->seen_ns == wall->tick_ns) {
			wall->all.items[kept++] = thread;
			continue;
		}
		if (!wall->order->is_snapshot)
			send_pending(wall, thread);
		map_put(&wall->by_tid, (uint64_t)thread->tid, (uint64_t)thread->pid, 0);
		watched_free(thread);
	}
	wall->all.count = kept;
}

/* Idle threads, of which there can be thousands, are not read. */
static void check_running_shares(struct wall *wall)
{
	vec_foreach(entry, &wall->all) {
		struct watched *thread = *entry;
		if (!thread->has_run || wall->tick_ns - thread->checked_ns < CHECK_INTERVAL_NS)
			continue;
		thread->has_run = false;
		thread->checked_ns = wall->tick_ns;
		struct running_shares shares;
		uint64_t runnable_ns = running_check_read(thread->pid, thread->tid);
		if (!running_check_fails(&thread->check, now_ns(), runnable_ns, &shares))
			continue;
		double skew = MAX(shares.sampled - shares.counted, shares.counted - shares.sampled);
		if (skew <= wall->worst_skew)
			continue;
		wall->worst_skew = skew;
		send_queue_warn(
			wall->queue, "wall-skew",
			"A thread was found running %.0f%% of the time, but the scheduler counts %.0f%%, so its "
			"shares are "
			"off. That happens on an overloaded machine, where hotasm cannot look on time. Leave it a "
			"free CPU.",
			100 * shares.sampled, 100 * shares.counted);
	}
}

void wall_tick(struct wall *wall, uint64_t allowed_per_second)
{
	uint64_t now = now_ns();
	if (now < wall->ticker.due_ns)
		return;
	uint64_t interval_ns = wall->order->is_snapshot ? SNAPSHOT_RETRY_NS : NS_PER_S / wall->frequency_hz;
	wall->is_tick_late = now - wall->ticker.due_ns > LATE_TICK_NS;
	wall->weight_ns = ticker_take(&wall->ticker, now, interval_ns);
	wall->first_tick_ns = wall->tick_ns ? wall->first_tick_ns : now;
	wall->tick_ns = now;

	_cleanup_vec_ int_vec pids = { 0 };
	tree_list_readable(wall->attachment->tree, &pids);
	vec_foreach(pid, &pids)
		look_at_process(wall, *pid);
	forget_ended(wall);
	if (!wall->order->is_snapshot)
		check_running_shares(wall);
	limit_frequency(wall, wall->all.count, allowed_per_second);
}

void wall_offer(struct wall *wall, const struct sample *sample)
{
	struct watched *thread = map_get_pointer(&wall->by_tid, (uint64_t)sample->tid, (uint64_t)sample->pid);
	if (thread && thread->owed)
		pay(wall, thread, *sample);
}

bool wall_is_done(const struct wall *wall)
{
	bool has_all = true;
	if (!wall->order->is_snapshot || wall->tick_ns == 0)
		return false;
	vec_foreach(thread, &wall->all)
		has_all &= (*thread)->is_answered;
	return has_all || wall->tick_ns - wall->first_tick_ns > MAX_SNAPSHOT_WAIT_NS;
}

void wall_finish(struct wall *wall)
{
	vec_foreach(thread, &wall->all)
		send_pending(wall, *thread);
}
