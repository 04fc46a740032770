/* Tells a resolver of a process when a system-wide trial first samples it. The sample is up to one drain interval old,
 * so /proc shows what was sampled only if no sideband record since then says otherwise.
 *
 * A program that has ended is described from its history. Its uid and root directory are then presumed to be those of
 * its nearest living ancestor, unless an exec on the way gained privilege. The resolver gets no memory for it. */
#pragma once

#include "daemon/sampler/targets/followed.h"
#include "daemon/sampler/targets/system_wide/history.h"

/* Passes the sideband records that still lie in the rings to history_preview(). */
struct look_ahead {
	void (*run)(void *context, struct history *history);
	void *context;
};

/* The history must have been applied up to the sample's time. A process that cannot be described goes to the first
 * resolver, stale, so that its samples count. */
void first_sample_introduce(struct followed *process, uint64_t time_ns, struct history *history,
			    struct look_ahead look_ahead);
