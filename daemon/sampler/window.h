/* The part of its past that a trial holds, and the cuts in it. A cut is a boundary between epochs at which a profile
 * can start: the sampler and the resolvers note their totals there, so as to leave out what came before.
 *
 * Each range that a client fetches ends at a cut, where its next one starts. With --keep, further cuts are made at
 * regular steps, and the window always starts at one. There are never more than a few dozen. Times count from the start
 * of the trial. */
#pragma once

#include "daemon/messages.h"

/* What the sampler has counted since the trial began. */
struct trial_totals {
	uint64_t lost[MAX_EVENTS];
	struct event_tally tallies[MAX_COUNTED_EVENTS];
	uint32_t tally_count;
	uint64_t denied_samples, doubtful_samples; /* see struct coverage */
};

struct cut {
	uint64_t time_ns;
	uint64_t running_ns; /* without pauses */
	bool is_step;
	struct trial_totals totals;
};

struct window {
	uint64_t keep_ns;     /* 0: all */
	VEC(struct cut) cuts; /* in the order of time. The window starts at the first */
	uint64_t stepped_ns, collected_ns;
};

void window_init(struct window *window, uint64_t keep_ns);
void window_clear(struct window *window);

bool window_is_step_due(const struct window *window, uint64_t time_ns);

/* Adds a cut, and drops what is older than keep_ns or lies before unwanted_ns. Returns the record that has the
 * resolvers do the same. */
struct cut_record window_cut(struct window *window, const struct cut *cut, uint64_t unwanted_ns);

/* The first cut at or after a time, or else the last. It is valid until the next window_cut(). */
const struct cut *window_find(const struct window *window, uint64_t time_ns);

/* A request for a profile, with its times and with what the totals have gained between two cuts. */
struct checkpoint_record window_span(const struct cut *since, const struct cut *until);
