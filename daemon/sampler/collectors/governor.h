/* Keeps a trial within the samples a second that it is allowed.
 *
 * The kernel cannot change the period of events that threads have inherited. So the frequency is lowered by keeping one
 * sample in two, four, eight and so on, at random, and giving it the weight of them all. */
#pragma once

#include "daemon/sampler/events/backend.h"
#include "daemon/sampler/send_queue.h"

struct governor {
	uint64_t allowed_per_second;
	uint64_t offered_per_second;       /* before downsampling, in the last window */
	uint32_t ratio, highest_ratio;     /* the downsampling ratio, a power of two: now, and the highest so far */
	uint64_t window_ns, offered, kept; /* the start of the present window, and its samples */
	uint64_t random;
};

#define GOVERNOR(allowed) \
	((struct governor){ \
		.allowed_per_second = (allowed), .ratio = 1, .highest_ratio = 1, .random = 0x9e3779b97f4a7c15 })

/* Decides whether to keep a sample. Returns how many samples it then stands for, or 0 if it is to be dropped. */
uint32_t governor_admit(struct governor *governor, const struct sample *sample);

/* Recomputes the downsampling ratio if a window has ended by time_ns. governor_admit() does so too, but is not called
 * while the target is idle. */
void governor_advance(struct governor *governor, uint64_t time_ns);

/* The samples a second that are being kept. */
uint64_t governor_kept_per_second(const struct governor *governor);

/* Queues a warning if the frequency, which is 0 for a trial with a period, has ever been lowered. */
void governor_warn(const struct governor *governor, uint32_t frequency_hz, struct send_queue *queue);
