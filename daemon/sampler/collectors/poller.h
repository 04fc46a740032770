/* Polls the state of a trial's threads from outside, and copies the stacks of those that are off the CPU. The wall and
 * snapshot collectors are built on it, and decide through callbacks what becomes of each thread.
 *
 * The threads are never stopped. So a copy is valid only if the thread's context-switch count is the same afterwards.
 */
#pragma once

#include "common/map.h"
#include "daemon/sampler/collectors/collector.h"
#include "daemon/sampler/collectors/thread_probe.h"
#include "daemon/sampler/collectors/ticker.h"

/* The first member of a collector's own struct for a thread, the rest of which starts as zeroes. */
struct polled_thread {
	pid_t pid, tid;
	uint64_t seen_ns; /* the last tick that listed it */
	uint64_t plan_id; /* of its process's capture plan at that tick, or 0 */
};

/* Each callback takes the collector's state and its struct for the thread. */
struct poller_ops {
	size_t thread_bytes; /* the size of that struct */
	/* Called for each thread at each tick. Returns whether to copy its stack, for which the view needs details. */
	bool (*on_listed)(void *state, void *thread, struct thread_view *view);
	/* The stack has been copied. The sample is valid until this returns. */
	void (*on_copied)(void *state, void *thread, const struct thread_view *view, const struct sample *sample);
	/* The thread has run since it was listed, so there is no valid copy. */
	void (*on_woken)(void *state, void *thread, const struct thread_view *view);
	/* The thread is no longer listed, and is about to be freed. May be NULL. */
	void (*on_ended)(void *state, void *thread);
};

/* Collectors may read these fields. */
struct poller {
	struct collector_context context;
	const struct poller_ops *ops;
	void *state;
	struct thread_probe *probe;
	struct map by_tid;
	VEC(struct polled_thread *) threads;
	struct ticker ticker;
	uint64_t tick_ns, weight_ns; /* when the latest tick was taken, and the time that it stands for */
	byte_vec stacks, frames;     /* of the batch of threads that is being copied */
};

/* The ticks a second that a spec asks for, within the limits. With a queue, it warns if that is fewer. */
uint32_t poller_frequency_hz(const struct trial_spec *spec, const struct event_plan *plan, struct send_queue *warnings);

/* Plans the cpu-clock event that supplies the stacks of running threads, at clock_hz or the highest rate allowed. */
int poller_plan(const struct trial_spec *spec, struct event_plan *plan, uint32_t clock_hz, struct failure *failure);

void poller_init(struct poller *poller, const struct collector_context *context, const struct poller_ops *ops,
		 void *state);
void poller_clear(struct poller *poller);

/* Takes the tick that is due at ticker.due_ns: polls every thread, and schedules the next tick. */
void poller_tick(struct poller *poller, uint64_t now_ns, uint64_t interval_ns);

/* The collector's struct for a thread that the latest tick listed, or NULL. */
void *poller_find(const struct poller *poller, pid_t pid, pid_t tid);

/* A sample of a thread at the latest tick, with no address and no stack. */
struct sample poller_bare_sample(const struct poller *poller, const struct polled_thread *thread);

/* The emit() of struct collector_context. */
bool poller_emit(const struct poller *poller, const struct sample *sample, struct sample_details details);
