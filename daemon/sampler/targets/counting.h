/* The events of --count, which are counted and not sampled. Each thread that the targets have at the start gets one of
 * each, whatever the backend. Later threads and children inherit them, and the kernel adds up their counts.
 *
 * They cannot be opened in rounds, as the sampling events are: a thread that had both inherited an event and been given
 * its own would count twice, and unlike samples, counts cannot be told apart afterwards. */
#pragma once

#include "daemon/sampler/events/event_plan.h"
#include "daemon/sampler/send_queue.h"
#include "daemon/sampler/targets/event_set.h"

struct counting;

/* Call this before the sampling events are opened. The spec and the plan must outlive the result. */
struct counting *counting_new(const struct trial_spec *spec, const struct event_plan *plan, const target_vec *targets);
void counting_free(struct counting *counting);

/* Opens the events, disabled, on the threads that `sampled` wants. Access must be checked again afterwards. */
int counting_open(struct counting *counting, const struct event_set *sampled, const target_vec *targets,
		  struct failure *failure);
void counting_close_dropped(struct counting *counting, const target_vec *targets);

void counting_enable(struct counting *counting);
void counting_disable(struct counting *counting);

/* Leaves out whatever is counted during a pause, as when an exec enables the events again. */
void counting_set_paused(struct counting *counting, bool is_paused);

/* Forgets what has been counted so far, as at the end of a delay. */
void counting_restart(struct counting *counting);

/* Fills in a tally for each of the spec's counted events. It takes a read() of each descriptor. */
void counting_read(const struct counting *counting, struct event_tally ret[MAX_COUNTED_EVENTS]);

void counting_warn(const struct counting *counting, struct send_queue *queue);
