/* A thread born while events are being opened can inherit one and then be given its own. This keeps one of the two. */
#pragma once

#include "common/map.h"
#include "daemon/sampler/events/backend.h"

struct duplicates {
	struct map kept; /* for each thread, counter and lane: the round that counts */
};

bool duplicates_should_drop(struct duplicates *duplicates, const struct sample *sample);
