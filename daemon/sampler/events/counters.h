/* Adds events to a plan. Each is checked, since it comes from the caller, and becomes one perf_event_attr (a counter),
 * or one for each kind of core on a hybrid CPU. Every counter has been opened once, so it is known to work here.
 *
 * The plan's frequency or period must be set first. */
#pragma once

#include "daemon/sampler/events/event_plan.h"

/* Whether an event is cpu-clock or task-clock, which count nanoseconds. */
bool event_spec_is_clock(const struct event_spec *wanted);

/* Adds the events that the spec names. If it names none: cycles where they count, and otherwise cpu-clock. */
int counters_add_requested(struct event_plan *plan, const struct trial_spec *spec, struct failure *failure);

/* Adds cpu-clock as the plan's only event. */
int counters_add_cpu_clock(struct event_plan *plan, const struct trial_spec *spec, struct failure *failure);

/* Adds the events that the spec wants counted and not sampled, under the same rules. */
int counters_add_counted(struct event_plan *plan, const struct trial_spec *spec, struct failure *failure);
