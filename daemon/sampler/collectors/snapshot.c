/* The snapshot collector, for "hotasmctl threads": one stack of each thread, as soon as it can be had.
 *
 * The stack of a thread that is off the CPU is copied from outside. A running thread's registers cannot be read that
 * way, so only such a thread gets a cpu-clock event, whose first sample supplies its stack. Polling is repeated until
 * every thread has a stack, or for MAX_SNAPSHOT_WAIT_NS. With Python it begins only once the resolver has sent its
 * capture plan. */

#include "common/os/clock.h"
#include "daemon/sampler/collectors/poller.h"

#define RETRY_INTERVAL_NS NS_PER_MS
#define CLOCK_HZ 5000 /* a running thread is sampled within 0.2 ms of its CPU time */

struct snapshot_thread {
	struct polled_thread polled;
	bool is_complete;    /* its sample has been emitted, or it has exited */
	bool is_pending;     /* it was found running, and waits for a cpu-clock sample */
	uint64_t pending_ns; /* the weight of the ticks that found it running */
};

struct snapshot {
	struct poller poller;
	uint64_t plans_due_ns, first_tick_ns;
};

static void await_clock_sample(struct snapshot *snapshot, struct snapshot_thread *thread)
{
	struct attachment *attachment = snapshot->poller.context.attachment;
	if (!thread->is_pending)
		event_set_sample_thread(attachment->events, attachment->tree, thread->polled.pid, thread->polled.tid);
	thread->is_pending = true;
	thread->pending_ns += snapshot->poller.weight_ns;
}

static void complete_pending(struct snapshot *snapshot, struct snapshot_thread *thread, const struct sample *sample)
{
	if (!thread->is_pending)
		return;
	struct sample_details details = { thread->pending_ns, STATE_RUNNING };
	thread->is_complete = poller_emit(&snapshot->poller, sample, details);
	thread->is_pending = false;
	thread->pending_ns = 0;
}

static bool on_listed(void *state, void *polled, struct thread_view *view)
{
	struct snapshot *snapshot = state;
	struct snapshot_thread *thread = polled;
	if (thread->is_complete)
		return false;
	if (view->cpu_ns)
		threads_settle(snapshot->poller.context.attachment->threads, view->tid, view->name, view->cpu_ns);
	thread_probe_add_details(thread->polled.pid, view);
	if (!view->has_details) {
		thread->is_complete = true;
		return false;
	}
	if (view->is_on_cpu)
		await_clock_sample(snapshot, thread);
	return !view->is_on_cpu;
}

static void on_copied(void *state, void *polled, const struct thread_view *view, const struct sample *sample)
{
	struct snapshot *snapshot = state;
	struct snapshot_thread *thread = polled;
	struct sample_details details = { snapshot->poller.weight_ns, view->state };
	thread->is_complete = poller_emit(&snapshot->poller, sample, details);
	if (thread->is_complete)
		thread->is_pending = false;
}

static void on_woken(void *state, void *polled, const struct thread_view *view)
{
	await_clock_sample(state, polled);
}

static int snapshot_plan(const struct trial_spec *spec, struct event_plan *plan, struct send_queue *warnings,
			 struct failure *failure)
{
	plan->traits = (struct plan_traits){ .includes_earlier_cpu_time = true };
	/* Only for its warning: a snapshot reports the frequency that was asked for, but polls at its own. */
	poller_frequency_hz(spec, plan, warnings);
	return poller_plan(spec, plan, CLOCK_HZ, failure);
}

static void snapshot_describe(struct setup_record *setup)
{
	setup->has_states = true;
	setup->is_snapshot = true;
}

static void *snapshot_start(const struct collector_context *context)
{
	static const struct poller_ops ops = { sizeof(struct snapshot_thread), on_listed, on_copied, on_woken, NULL };
	struct snapshot *snapshot = xcalloc(1, sizeof(*snapshot));
	poller_init(&snapshot->poller, context, &ops, snapshot);
	tree_call_for_plans(context->attachment->tree);
	snapshot->plans_due_ns = now_ns() + MAX_RESOLVER_SILENCE_NS;
	return snapshot;
}

static void snapshot_free(void *state)
{
	struct snapshot *snapshot = state;
	poller_clear(&snapshot->poller);
	free(snapshot);
}

static void snapshot_on_sample(void *state, const struct sample *sample)
{
	struct snapshot *snapshot = state;
	tracker_drain(snapshot->poller.context.attachment->tracker, sample->time_ns);
	struct snapshot_thread *thread = poller_find(&snapshot->poller, sample->pid, sample->tid);
	if (thread)
		complete_pending(snapshot, thread, sample);
}

static struct collector_rate snapshot_rate(const void *state)
{
	const struct snapshot *snapshot = state;
	const struct collector_context *context = &snapshot->poller.context;
	uint32_t frequency_hz = poller_frequency_hz(context->spec, &context->attachment->plan, NULL);
	return (struct collector_rate){ frequency_hz, frequency_hz * threads_live_count(context->attachment->threads) };
}

static uint64_t snapshot_tick(void *state, uint64_t now_ns)
{
	struct snapshot *snapshot = state;
	if (snapshot->first_tick_ns == 0) {
		if (now_ns < snapshot->plans_due_ns && tree_awaits_plans(snapshot->poller.context.attachment->tree))
			return now_ns + RETRY_INTERVAL_NS;
		snapshot->first_tick_ns = now_ns;
	}
	if (now_ns >= snapshot->poller.ticker.due_ns)
		poller_tick(&snapshot->poller, now_ns, RETRY_INTERVAL_NS);
	return snapshot->poller.ticker.due_ns;
}

static bool snapshot_is_done(const void *state)
{
	const struct snapshot *snapshot = state;
	if (snapshot->first_tick_ns == 0)
		return false;
	if (snapshot->poller.tick_ns - snapshot->first_tick_ns > MAX_SNAPSHOT_WAIT_NS)
		return true;
	vec_foreach(polled, &snapshot->poller.threads)
		if (!((const struct snapshot_thread *)*polled)->is_complete)
			return false;
	return true;
}

/* A running thread that never got its cpu-clock sample is still shown, without a stack. */
static void snapshot_finish(void *state)
{
	struct snapshot *snapshot = state;
	vec_foreach(polled, &snapshot->poller.threads) {
		struct sample sample = poller_bare_sample(&snapshot->poller, *polled);
		complete_pending(snapshot, (struct snapshot_thread *)*polled, &sample);
	}
}

const struct collector snapshot_collector = {
	.plan = snapshot_plan,
	.start = snapshot_start,
	.free = snapshot_free,
	.on_sample = snapshot_on_sample,
	.rate = snapshot_rate,
	.describe = snapshot_describe,
	.tick = snapshot_tick,
	.is_done = snapshot_is_done,
	.flush = snapshot_finish,
};
