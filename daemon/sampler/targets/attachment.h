/* Gets from an order to enabled events, in the sequence that the access rule depends on. */
#pragma once

#include "daemon/sampler/targets/event_set.h"

struct attachment {
	struct event_plan plan;
	struct access *access;
	struct backend *backend;
	struct tracker *tracker;
	struct event_set *events;
	struct threads *threads;
	struct tree *tree;
	uint64_t enabled_ns;
	char command[TASK_NAME_BYTES];
};

/* Fills *attachment, which must not move, and must be cleared afterwards in any case. The resolvers get the
 * processes with their mappings. */
int attachment_make(struct attachment *attachment, const struct trial_spec *order, struct resolvers *resolvers,
		    struct failure *failure);
void attachment_clear(struct attachment *attachment);
