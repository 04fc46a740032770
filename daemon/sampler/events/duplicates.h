/* Drops duplicate samples. A thread that is born while events are being opened can inherit one, and be given its own in
 * a later attach round. Only the samples of one round are kept. */
#pragma once

#include "common/map.h"
#include "daemon/sampler/events/backend.h"

struct duplicates {
	struct map kept; /* for each thread, counter and CPU index: the round whose samples are kept */
};

bool duplicates_should_drop(struct duplicates *duplicates, const struct sample *sample);
