/* The wall collector, for the event "wall": samples every thread at each tick, whether it runs or not.
 *
 * A tick decides each thread's state. The stack of a thread that is off the CPU is copied, and counts only if the
 * thread did not run meanwhile; if it did, the tick takes the next stack that is copied at the same pc and sp. A
 * running thread's registers cannot be read from outside, so its tick stays pending and takes the stack of its next
 * cpu-clock sample. That is unbiased, since each such sample collects the ticks of an equal span of CPU time. */

#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "common/os/clock.h"
#include "daemon/sampler/collectors/poller.h"
#include "daemon/sampler/collectors/running_check.h"

/* cpu-clock runs faster than the ticks, so that a running thread's stack is from soon after the tick that takes it. */
#define CLOCK_SAMPLES_PER_TICK 4
#define MAX_STACKLESS_TICKS 32 /* of one thread; the oldest is then sent with its pc alone */
#define CHECK_INTERVAL_NS NS_PER_S
#define LATE_TICK_NS (100 * NS_PER_US) /* more than it takes to wake on a free CPU */
#define SHORT_SLICE_NS (100 * NS_PER_US)

/* A tick that found a thread asleep, which woke before its stack had been copied. */
struct stackless_tick {
	uint64_t pc, sp, weight_ns;
	enum thread_state state;
};

struct wall_thread {
	struct polled_thread polled;
	/* Its context-switch counts: at the last tick, and when its stack was last copied. */
	uint64_t listed_switch_count, copied_switch_count;
	/* While its context-switch count stays at this value, a tick repeats its last sample, in `state`. 0: never. */
	uint64_t repeat_switch_count;
	enum thread_state state;
	uint64_t copied_plan_id; /* a sample from before its process had a capture plan is not repeated */
	/* The ticks that found it running and wait for a cpu-clock sample: their number and their total weight. */
	uint32_t pending_ticks;
	uint64_t pending_ns;
	VEC(struct stackless_tick) stackless;
	struct running_check check;
	uint64_t checked_ns;
	bool has_run_since_check;
};

struct wall {
	struct poller poller;
	uint32_t frequency_hz;
	uint64_t allowed_per_second;
	uint64_t paused_ns; /* as of the last resumption */
	bool is_tick_late;
	double worst_skew; /* the largest error in a running share that has been warned of */
};

static void limit_frequency(struct wall *wall, size_t thread_count)
{
	bool is_budget = wall->allowed_per_second < MAX_WALL_SAMPLES_PER_SECOND;
	uint64_t most = is_budget ? wall->allowed_per_second : MAX_WALL_SAMPLES_PER_SECOND;
	uint32_t limit = (uint32_t)MAX((most - 1) / MAX(thread_count, 1), 1);
	if (wall->frequency_hz <= limit)
		return;
	wall->frequency_hz = limit;
	send_queue_warn(wall->poller.context.warnings, is_budget ? "frequency-lowered" : "frequency-clamped",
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

static void add_pending_tick(struct wall *wall, struct wall_thread *thread)
{
	thread->repeat_switch_count = 0;
	thread->pending_ticks++;
	thread->pending_ns += wall->poller.weight_ns;
	running_check_note(&thread->check, true, wall->poller.weight_ns);
}

/* Emits `sample` once for each pending tick. */
static void complete_pending_ticks(struct wall *wall, struct wall_thread *thread, const struct sample *sample)
{
	for (uint32_t i = 0; i < thread->pending_ticks; i++)
		poller_emit(&wall->poller, sample,
			    (struct sample_details){ thread->pending_ns / thread->pending_ticks, STATE_RUNNING });
	thread->pending_ticks = 0;
	thread->pending_ns = 0;
	thread->repeat_switch_count = 0;
}

static void emit_repeat(struct wall *wall, struct wall_thread *thread, uint64_t weight_ns, enum thread_state state)
{
	struct sample sample = poller_bare_sample(&wall->poller, &thread->polled);
	poller_emit(&wall->poller, &sample, (struct sample_details){ weight_ns, state, .is_repeat = true });
}

static void emit_without_stack(struct wall *wall, struct wall_thread *thread, const struct stackless_tick *tick)
{
	struct sample sample = poller_bare_sample(&wall->poller, &thread->polled);
	sample.address = tick->pc;
	poller_emit(&wall->poller, &sample, (struct sample_details){ tick->weight_ns, tick->state });
}

/* Keeps a tick whose thread woke during the copy. Counting it as running would inflate that state by the time that
 * copies take. */
static void add_stackless_tick(struct wall *wall, struct wall_thread *thread, const struct thread_view *view)
{
	const uint64_t *values = view->registers.values;
	if (thread->stackless.count == MAX_STACKLESS_TICKS) {
		emit_without_stack(wall, thread, &thread->stackless.items[0]);
		vec_remove(&thread->stackless, 0, 1);
	}
	uint64_t pc = view->registers.known ? values[REGISTER_PC] : 0;
	vec_add(&thread->stackless, { pc, values[REGISTER_SP], wall->poller.weight_ns, view->state });
	running_check_note(&thread->check, false, wall->poller.weight_ns);
	thread->repeat_switch_count = 0;
}

/* Gives the stack of `sent`, the thread's last sample, to its stackless ticks with the same pc and sp. */
static void complete_stackless_ticks(struct wall *wall, struct wall_thread *thread, const struct sample *sent)
{
	size_t kept = 0;
	vec_foreach(tick, &thread->stackless) {
		if (tick->pc == sent->address && tick->sp == sent->registers.values[REGISTER_SP])
			emit_repeat(wall, thread, tick->weight_ns, tick->state);
		else
			thread->stackless.items[kept++] = *tick;
	}
	thread->stackless.count = kept;
}

/* Emits the ticks that still wait for a stack, without one, since the thread or the epoch has ended. */
static void flush_thread(void *state, void *polled)
{
	struct wall *wall = state;
	struct wall_thread *thread = polled;
	struct sample sample = poller_bare_sample(&wall->poller, &thread->polled);
	complete_pending_ticks(wall, thread, &sample);
	vec_foreach(tick, &thread->stackless)
		emit_without_stack(wall, thread, tick);
	vec_free(&thread->stackless);
}

/* A sampler that shares a CPU with a thread often gets it only when the thread goes to sleep. So if a late tick finds a
 * thread asleep that has just run, its runnable time in schedstat decides whether the tick was due while it ran. */
static bool was_running_when_due(const struct wall *wall, const struct wall_thread *thread,
				 const struct thread_view *view)
{
	if (!wall->is_tick_late || view->state == STATE_RUNNING || thread->check.start_ns == 0)
		return false;
	uint64_t runnable_ns = running_check_read(thread->polled.pid, thread->polled.tid);
	return running_check_is_behind(&thread->check, runnable_ns, wall->poller.weight_ns);
}

static bool on_listed(void *state, void *polled, struct thread_view *view)
{
	struct wall *wall = state;
	struct wall_thread *thread = polled;
	if (thread->copied_plan_id != thread->polled.plan_id)
		thread->repeat_switch_count = 0;
	if (thread->repeat_switch_count && thread->repeat_switch_count == view->switch_count && !view->is_on_cpu) {
		enum thread_state found = view->has_details ? view->state : thread->state;
		emit_repeat(wall, thread, wall->poller.weight_ns, found);
		running_check_note(&thread->check, found == STATE_RUNNING, wall->poller.weight_ns);
		return false;
	}
	bool has_just_run = thread->listed_switch_count && thread->listed_switch_count != view->switch_count;
	thread->listed_switch_count = view->switch_count;
	thread->has_run_since_check |= has_just_run;
	thread_probe_add_details(thread->polled.pid, view);
	if (!view->has_details)
		return false;
	if (view->is_on_cpu || (has_just_run && was_running_when_due(wall, thread, view))) {
		add_pending_tick(wall, thread);
		return false;
	}
	return true;
}

static void on_copied(void *state, void *polled, const struct thread_view *view, const struct sample *sample)
{
	struct wall *wall = state;
	struct wall_thread *thread = polled;
	bool is_sent =
		poller_emit(&wall->poller, sample, (struct sample_details){ wall->poller.weight_ns, view->state });
	if (is_sent)
		complete_stackless_ticks(wall, thread, sample);
	running_check_note(&thread->check, view->state == STATE_RUNNING, wall->poller.weight_ns);
	/* The thread may have mapped the code that it waits in after the sideband records were last drained. So only
	 * a second copy, by which time they have been, is repeated for the rest of its wait. */
	bool is_second_copy = thread->copied_switch_count == view->switch_count;
	thread->repeat_switch_count = is_sent && is_second_copy ? view->switch_count : 0;
	thread->copied_switch_count = view->switch_count;
	thread->copied_plan_id = thread->polled.plan_id;
	thread->state = view->state;
}

static void on_woken(void *state, void *polled, const struct thread_view *view)
{
	if (view->state == STATE_RUNNING)
		add_pending_tick(state, polled);
	else
		add_stackless_tick(state, polled, view);
}

/* Warns if a thread's share of running ticks disagrees with schedstat. Threads that have not run since their last
 * check, of which there can be thousands, are skipped to save the read. */
static void check_running_shares(struct wall *wall)
{
	vec_foreach(entry, &wall->poller.threads) {
		struct wall_thread *thread = (struct wall_thread *)*entry;
		if (!thread->has_run_since_check || wall->poller.tick_ns - thread->checked_ns < CHECK_INTERVAL_NS)
			continue;
		thread->has_run_since_check = false;
		thread->checked_ns = wall->poller.tick_ns;
		struct running_shares shares;
		uint64_t runnable_ns = running_check_read(thread->polled.pid, thread->polled.tid);
		if (!running_check_fails(&thread->check, now_ns(), runnable_ns, &shares))
			continue;
		double skew = MAX(shares.sampled - shares.counted, shares.counted - shares.sampled);
		if (skew <= wall->worst_skew)
			continue;
		wall->worst_skew = skew;
		send_queue_warn(
			wall->poller.context.warnings, "wall-skew",
			"A thread was found running %.0f%% of the time, but the scheduler counts %.0f%%, so its "
			"shares are off. That happens when hotasm has no free CPU, and so cannot look on time.",
			100 * shares.sampled, 100 * shares.counted);
	}
}

static int wall_plan(const struct trial_spec *spec, struct event_plan *plan, struct send_queue *warnings,
		     struct failure *failure)
{
	plan->traits = (struct plan_traits){
		.opens_events_up_front = true,
		.follows_children = true,
		.names_kernel_functions = true,
	};
	uint32_t frequency_hz = poller_frequency_hz(spec, plan, warnings);
	return poller_plan(spec, plan, CLOCK_SAMPLES_PER_TICK * MAX(frequency_hz, DEFAULT_WALL_HZ), failure);
}

static void wall_describe(struct setup_record *setup)
{
	setup->has_states = true;
}

static void *wall_start(const struct collector_context *context)
{
	static const struct poller_ops ops = { sizeof(struct wall_thread), on_listed, on_copied, on_woken,
					       flush_thread };
	struct wall *wall = xcalloc(1, sizeof(*wall));
	poller_init(&wall->poller, context, &ops, wall);
	ask_for_prompt_wakeups();
	wall->frequency_hz = poller_frequency_hz(context->spec, &context->attachment->plan, NULL);
	wall->allowed_per_second = context->spec->samples_per_second;
	limit_frequency(wall, threads_live_count(context->attachment->threads));
	return wall;
}

static void wall_free(void *state)
{
	struct wall *wall = state;
	vec_foreach(polled, &wall->poller.threads)
		vec_free(&((struct wall_thread *)*polled)->stackless);
	poller_clear(&wall->poller);
	free(wall);
}

static void wall_on_sample(void *state, const struct sample *sample)
{
	struct wall *wall = state;
	tracker_drain(wall->poller.context.attachment->tracker, sample->time_ns);
	struct wall_thread *thread = poller_find(&wall->poller, sample->pid, sample->tid);
	if (thread && thread->pending_ticks > 0)
		complete_pending_ticks(wall, thread, sample);
}

/* The next tick would flush the threads of a process that has ended, but by then the tree has forgotten it, and would
 * take their samples for a new one's. */
static void wall_on_drained(void *state, uint64_t until_ns)
{
	struct wall *wall = state;
	const struct tree *tree = wall->poller.context.attachment->tree;
	if (tree_live_count(tree) == tree_count(tree))
		return;
	vec_foreach(polled, &wall->poller.threads)
		if (tree_was_gone(tree, (*polled)->pid, until_ns))
			flush_thread(wall, *polled);
}

static struct collector_rate wall_rate(const void *state)
{
	const struct wall *wall = state;
	size_t thread_count = threads_live_count(wall->poller.context.attachment->threads);
	return (struct collector_rate){ wall->frequency_hz, wall->frequency_hz * thread_count };
}

static uint64_t wall_tick(void *state, uint64_t now_ns)
{
	struct wall *wall = state;
	struct poller *poller = &wall->poller;
	if (now_ns < poller->ticker.due_ns)
		return poller->ticker.due_ns;
	wall->is_tick_late = now_ns - poller->ticker.due_ns > LATE_TICK_NS;
	poller_tick(poller, now_ns, NS_PER_S / wall->frequency_hz);
	check_running_shares(wall);
	limit_frequency(wall, poller->threads.count);
	return poller->ticker.due_ns;
}

static void wall_allow(void *state, uint64_t samples_per_second)
{
	struct wall *wall = state;
	wall->allowed_per_second = samples_per_second;
}

static void wall_flush(void *state)
{
	struct wall *wall = state;
	vec_foreach(polled, &wall->poller.threads)
		flush_thread(wall, *polled);
}

/* The scheduler has gone on counting, so each thread's check begins again. */
static void wall_resume(void *state, uint64_t paused_ns)
{
	struct wall *wall = state;
	ticker_postpone(&wall->poller.ticker, paused_ns - wall->paused_ns);
	wall->paused_ns = paused_ns;
	vec_foreach(polled, &wall->poller.threads)
		((struct wall_thread *)*polled)->check = (struct running_check){ 0 };
}

const struct collector wall_collector = {
	.plan = wall_plan,
	.start = wall_start,
	.free = wall_free,
	.on_sample = wall_on_sample,
	.rate = wall_rate,
	.describe = wall_describe,
	.on_drained = wall_on_drained,
	.tick = wall_tick,
	.allow = wall_allow,
	.flush = wall_flush,
	.resume = wall_resume,
};
