#include "daemon/sampler/collectors/poller.h"

#include "common/os/clock.h"
#include "daemon/sampler/collectors/blocked_frames.h"
#include "daemon/sampler/events/counters.h"

/* Stacks are copied and confirmed for so many threads at a time, which bounds the memory that the copies take. */
#define BATCH_THREADS 256

static uint64_t highest_hz(const struct trial_spec *spec, const struct event_plan *plan)
{
	return MIN(spec->limits.frequency_hz, plan->kernel_max_hz);
}

uint32_t poller_frequency_hz(const struct trial_spec *spec, const struct event_plan *plan, struct send_queue *warnings)
{
	uint32_t wanted_hz = spec->frequency_hz ? spec->frequency_hz : DEFAULT_WALL_HZ;
	uint32_t frequency_hz = (uint32_t)MIN(MIN(wanted_hz, MAX_WALL_HZ), highest_hz(spec, plan));
	if (warnings && wanted_hz > frequency_hz && wanted_hz != UINT32_MAX)
		send_queue_warn(warnings, "frequency-clamped",
				"%u Hz is above the limit for the wall event, so the trial ran at %u Hz.", wanted_hz,
				frequency_hz);
	return frequency_hz;
}

int poller_plan(const struct trial_spec *spec, struct event_plan *plan, uint32_t clock_hz, struct failure *failure)
{
	plan->frequency_hz = (uint32_t)MIN(clock_hz, highest_hz(spec, plan));
	return counters_add_cpu_clock(plan, spec, failure);
}

void poller_init(struct poller *poller, const struct collector_context *context, const struct poller_ops *ops,
		 void *state)
{
	*poller = (struct poller){ *context, ops, state, thread_probe_new(context->spec->backend != BACKEND_PERF) };
	memcpy(poller->ticker.random, &(uint64_t){ now_ns() }, sizeof(poller->ticker.random));
}

void poller_clear(struct poller *poller)
{
	vec_foreach(thread, &poller->threads)
		free(*thread);
	vec_free(&poller->threads);
	vec_free(&poller->stacks);
	vec_free(&poller->frames);
	map_clear(&poller->by_tid);
	thread_probe_free(poller->probe);
}

void *poller_find(const struct poller *poller, pid_t pid, pid_t tid)
{
	return map_get_pointer(&poller->by_tid, (uint64_t)tid, (uint64_t)pid);
}

static struct polled_thread *note_listed(struct poller *poller, pid_t pid, pid_t tid)
{
	struct polled_thread *thread = poller_find(poller, pid, tid);
	if (!thread) {
		thread = xcalloc(1, poller->ops->thread_bytes);
		*thread = (struct polled_thread){ pid, tid };
		vec_add(&poller->threads, thread);
		map_put_pointer(&poller->by_tid, (uint64_t)tid, (uint64_t)pid, thread);
	}
	thread->seen_ns = poller->tick_ns;
	return thread;
}

struct sample poller_bare_sample(const struct poller *poller, const struct polled_thread *thread)
{
	return (struct sample){ .time_ns = poller->tick_ns, .pid = thread->pid, .tid = thread->tid };
}

bool poller_emit(const struct poller *poller, const struct sample *sample, struct sample_details details)
{
	return poller->context.emit(poller->context.recorder, sample, details);
}

/* Returns a capture for each view, whose frames lie in poller->frames; or NULL if the process has no plan. */
static struct sample_capture *capture_frames(struct poller *poller, pid_t pid, const thread_view_vec *views)
{
	struct tree *tree = poller->context.attachment->tree;
	const struct bound_plan *bound = tree_find_plan(tree, pid);
	if (!bound)
		return NULL;
	struct sample_capture *captures = xcalloc(views->count, sizeof(*captures));
	struct blocked_frames *batch = blocked_frames_new(tree, pid, bound);
	byte_vec *frames = &poller->frames;
	/* With room for them all, the frames never move. */
	frames->count = 0;
	vec_reserve(frames, views->count * MAX_CAPTURED_FRAMES * sizeof(struct captured_frame));
	for (size_t i = 0; i < views->count; i++) {
		if (views->items[i].stack_start != bound->stack_start)
			continue;
		size_t start = frames->count;
		enum capture_state state = blocked_frames_read(batch, views->items[i].thread_pointer, frames);
		captures[i] = (struct sample_capture){ bound->id, state,
						       cursor_of(frames->items + start, frames->count - start) };
	}
	blocked_frames_free(batch);
	return captures;
}

static void copy_stacks(struct poller *poller, pid_t pid, thread_view_vec *views)
{
	struct tree *tree = poller->context.attachment->tree;
	size_t room = poller->context.spec->stack_bytes;
	_cleanup_free_ size_t *sizes = xcalloc(views->count, sizeof(*sizes));
	poller->stacks.count = 0;
	for (size_t i = 0; i < views->count; i++) {
		const struct registers *registers = &views->items[i].registers;
		vec_reserve(&poller->stacks, room);
		if (registers->known & REGISTER_BIT(REGISTER_SP))
			sizes[i] = tree_read_memory(tree, pid, registers->values[REGISTER_SP],
						    poller->stacks.items + poller->stacks.count, room);
		poller->stacks.count += sizes[i];
	}
	_cleanup_free_ struct sample_capture *captures = capture_frames(poller, pid, views);
	thread_probe_confirm(poller->probe, pid, views);
	/* A setuid exec removes perf events, but does not stop root's reads. So access is checked after the copy. */
	if (!tree_is_allowed(tree, pid, pid))
		return;

	for (size_t i = 0, offset = 0; i < views->count; offset += sizes[i++]) {
		const struct thread_view *view = &views->items[i];
		struct polled_thread *thread = poller_find(poller, pid, view->tid);
		if (view->is_on_cpu) {
			poller->ops->on_woken(poller->state, thread, view);
			continue;
		}
		struct sample sample = poller_bare_sample(poller, thread);
		sample.registers = view->registers;
		sample.address = view->registers.known ? view->registers.values[REGISTER_PC] : 0;
		sample.stack = cursor_of(poller->stacks.items + offset, sizes[i]);
		if (captures)
			sample.capture = captures[i];
		poller->ops->on_copied(poller->state, thread, view, &sample);
	}
}

static void poll_process(struct poller *poller, pid_t pid)
{
	_cleanup_vec_ thread_view_vec views = { 0 }, to_copy = { 0 };
	const struct bound_plan *bound = tree_find_plan(poller->context.attachment->tree, pid);
	uint64_t plan_id = bound ? bound->id : 0;
	thread_probe_list(poller->probe, pid, &views);
	vec_foreach(view, &views) {
		if (!event_set_wants(poller->context.attachment->events, view->tid))
			continue;
		struct polled_thread *thread = note_listed(poller, pid, view->tid);
		thread->plan_id = plan_id;
		if (poller->ops->on_listed(poller->state, thread, view))
			vec_add(&to_copy, *view);
		if (to_copy.count == BATCH_THREADS) {
			copy_stacks(poller, pid, &to_copy);
			to_copy.count = 0;
		}
	}
	if (to_copy.count > 0)
		copy_stacks(poller, pid, &to_copy);
}

static void forget_ended(struct poller *poller)
{
	size_t kept = 0;
	vec_foreach(entry, &poller->threads) {
		struct polled_thread *thread = *entry;
		if (thread->seen_ns == poller->tick_ns) {
			poller->threads.items[kept++] = thread;
			continue;
		}
		if (poller->ops->on_ended)
			poller->ops->on_ended(poller->state, thread);
		map_put(&poller->by_tid, (uint64_t)thread->tid, (uint64_t)thread->pid, 0);
		free(thread);
	}
	poller->threads.count = kept;
}

void poller_tick(struct poller *poller, uint64_t now_ns, uint64_t interval_ns)
{
	poller->weight_ns = ticker_take(&poller->ticker, now_ns, interval_ns);
	poller->tick_ns = now_ns;

	_cleanup_vec_ int_vec pids = { 0 };
	tree_list_readable(poller->context.attachment->tree, &pids);
	vec_foreach(pid, &pids)
		poll_process(poller, *pid);
	forget_ended(poller);
}
