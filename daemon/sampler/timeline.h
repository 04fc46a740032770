/* When a trial begins and ends, and whether it is paused. Its own time counts from the end of the delay, and its
 * running time is that less the pauses. All other times here are those of now_ns().
 *
 * --duration is running time. The delay and the limit "trial-length" go by the clock, for a paused trial still holds
 * its resources. */
#pragma once

#include "daemon/boundaries.h"

struct timeline {
	uint64_t begin_ns, end_ns; /* samples count between these. A pause puts off the end */
	uint64_t limit_ns;         /* the latest end */
	uint64_t duration_ns;      /* or 0 */
	struct boundary_record latest;
};

void timeline_init(struct timeline *timeline, const struct trial_spec *spec, uint64_t enabled_ns);

/* Returns 1 if this would change anything, and 0 if not. Fails for a mark or a pause beyond MAX_MARKS, of which the
 * trial has mark_count; a resumption is never refused. */
int timeline_check_switch(const struct timeline *timeline, bool is_paused, const char *phase, size_t mark_count,
			  struct failure *failure);

/* Makes a new latest boundary. During the delay it is at time 0. `phase` may be that of the latest. */
void timeline_advance(struct timeline *timeline, uint64_t now_ns, bool is_paused, const char *phase);

/* Each of these is for a time that is not before the latest boundary, and stands still at the trial's end. */
uint64_t timeline_time_ns(const struct timeline *timeline, uint64_t now_ns);
uint64_t timeline_paused_ns(const struct timeline *timeline, uint64_t now_ns);
uint64_t timeline_running_ns(const struct timeline *timeline, uint64_t now_ns);

/* Whether the trial has run for its duration by its end, and does not end at its limit. */
bool timeline_ends_by_duration(const struct timeline *timeline);
