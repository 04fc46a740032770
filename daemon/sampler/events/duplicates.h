/* Drops duplicate samples. A thread that is born while events are being opened can inherit one, and be given its own in
 * a later attach round. Only the samples of one round are kept. */
#pragma once

#include "common/map.h"
#include "daemon/sampler/events/backend.h"

struct duplicates {
	struct map kept; /* for each thread, counter and CPU index: the round whose samples are kept */
	size_t count_after_sweep;
};

bool duplicates_should_drop(struct duplicates *duplicates, const struct sample *sample);

/* Forgets the threads for which is_followed() is false. It does so only once the table has doubled, so it can be called
 * often. */
void duplicates_sweep(struct duplicates *duplicates, bool (*is_followed)(const void *context, pid_t tid),
		      const void *context);
