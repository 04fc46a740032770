/* Samples threads by the clock on the wall, whether they run or not; or each of them once, for a snapshot.
 *
 * A tick decides each thread's state. The stack of a thread that is off the CPU is copied, and counts only if the
 * thread did not run meanwhile; if it did, the tick takes the next stack that is copied at the same pc and sp. A
 * running thread's registers cannot be read from outside, so its tick stays pending and takes the stack of its next
 * cpu-clock sample. That is fair on the whole, since each such sample collects the ticks of an equal span of CPU time.
 */
#pragma once

#include "daemon/sampler/targets/attachment.h"

/* Returns false if the sample had to be dropped. With no registers, `is_repeat` stands for the thread's last stack. */
typedef bool wall_handler(void *context, const struct sample *sample, enum thread_state state, bool is_repeat);

struct wall;

struct wall *wall_new(const struct trial_spec *order, struct attachment *attachment, struct send_queue *queue,
		      wall_handler *handler, void *context);
void wall_free(struct wall *wall);

uint32_t wall_frequency_hz(const struct wall *wall);
uint64_t wall_deadline_ns(const struct wall *wall);

/* Does nothing before the deadline. */
void wall_tick(struct wall *wall, uint64_t allowed_per_second);
void wall_offer(struct wall *wall, const struct sample *sample);

/* Whether a snapshot has every thread, or has run out of time. */
bool wall_is_done(const struct wall *wall);

/* Pays what is still owed, with samples that have no stack. */
void wall_finish(struct wall *wall);
