#include "daemon/sampler/wall.h"

#include <inttypes.h>

#include "common/clock.h"
#include "common/map.h"
#include "daemon/sampler/thread_probe.h"

#define SNAPSHOT_RETRY_NS NS_PER_MS

struct watched {
	pid_t pid, tid;
	uint64_t counter; /* when its stack was last sent from off the CPU, or 0 */
	enum thread_state state;
	uint32_t owed;
	uint64_t owed_ns, seen_ns;
	bool is_answered;
};

struct wall {
	const struct trial_order *order;
	struct attachment *attachment;
	struct outbox *outbox;
	wall_handler *handler;
	void *context;
	struct thread_probe *probe;
	struct map by_tid;
	VEC(struct watched *) all;
	uint32_t frequency_hz;
	uint64_t first_tick_ns, tick_ns, next_tick_ns, weight_ns;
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
	outbox_warn(wall->outbox, is_budget ? "frequency-lowered" : "frequency-clamped",
		    "With %zu threads the trial ran at %u Hz, to stay under %" PRIu64
		    " samples a second%s. Choose threads with --tid.",
		    thread_count, limit, most,
		    is_budget ? ", its share of the machine's limit \"samples-per-second\"" : "");
}

struct wall *wall_new(const struct trial_order *order, struct attachment *attachment, struct outbox *outbox,
		      wall_handler *handler, void *context)
{
	struct wall wall = { order,   attachment, outbox,
			     handler, context,    thread_probe_new(order->backend != BACKEND_PERF) };
	wall.frequency_hz = attachment->plan.wall_hz;
	limit_frequency(&wall, threads_live_count(attachment->threads), order->samples_per_second);
	return xcopy(&wall, sizeof(wall));
}

void wall_free(struct wall *wall)
{
	if (!wall)
		return;
	vec_foreach(thread, &wall->all)
		free(*thread);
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
	return wall->next_tick_ns;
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
			owe(wall, thread);
			continue;
		}
		struct sample sample = sample_of(wall, thread);
		sample.registers = view->registers;
		sample.address = view->registers.known ? view->registers.values[REGISTER_PC] : 0;
		sample.stack = cursor_of(wall->stacks.items + offset, sizes[i]);
		bool is_sent = wall->handler(wall->context, &sample, view->state, false);
		thread->counter = is_sent ? view->counter : 0;
		thread->state = view->state;
		thread->is_answered = is_sent && wall->order->is_snapshot;
		thread->owed = thread->is_answered ? 0 : thread->owed;
	}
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
			wall->handler(wall->context, &sample, view->has_details ? view->state : thread->state, true);
			continue;
		}
		thread_probe_add_details(pid, view);
		if (!view->has_details)
			thread->is_answered = wall->order->is_snapshot;
		else if (view->is_on_cpu)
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
			pay(wall, thread, sample_of(wall, thread));
		map_put(&wall->by_tid, (uint64_t)thread->tid, (uint64_t)thread->pid, 0);
		free(thread);
	}
	wall->all.count = kept;
}

void wall_tick(struct wall *wall, uint64_t allowed_per_second)
{
	uint64_t now = now_ns(),
		 interval_ns = wall->order->is_snapshot ? SNAPSHOT_RETRY_NS : NS_PER_S / wall->frequency_hz;
	if (now < wall->next_tick_ns)
		return;
	wall->weight_ns = wall->tick_ns ? now - wall->tick_ns : interval_ns;
	wall->first_tick_ns = wall->tick_ns ? wall->first_tick_ns : now;
	wall->tick_ns = now;
	wall->next_tick_ns =
		wall->next_tick_ns + interval_ns > now ? wall->next_tick_ns + interval_ns : now + interval_ns;

	_cleanup_vec_ int_vec pids = { 0 };
	tree_list_readable(wall->attachment->tree, &pids);
	vec_foreach(pid, &pids)
		look_at_process(wall, *pid);
	forget_ended(wall);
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
		pay(wall, *thread, sample_of(wall, *thread));
}
