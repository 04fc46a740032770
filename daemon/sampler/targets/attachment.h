/* Attaches a trial to its targets, and owns all that this opens.
 *
 * The access rule depends on the order of the steps: pin each process and check access, open its events disabled, check
 * again and make sure that it has not execed, and only then enable the events. So no event samples a program that the
 * caller was not checked against. A system-wide trial has events on CPUs and no such order, so it is only for root. */
#pragma once

#include "daemon/sampler/targets/counting.h"

struct attachment {
	struct event_plan plan;
	struct access *access;
	struct backend *backend;
	struct tracker *tracker;
	struct event_set *events;
	struct counting *counting;
	struct threads *threads;
	struct tree *tree;
	struct system_wide *wide; /* NULL unless the trial is system-wide */
	unsigned cpu_arrivals;    /* tracker_cpu_arrivals(), when such a trial last opened its events */
	bool has_bpf_failed;      /* the automatic choice was bpf, which did not load */
	uint64_t enabled_ns;
	char command[TASK_NAME_BYTES];
};

/* Starts the access checker and the plan, which a collector must then complete. *attachment must not move, and must be
 * cleared afterwards, even after a failure. */
int attachment_init(struct attachment *attachment, const struct trial_spec *spec, struct failure *failure);

/* Opens the plan's events, enables them unless the trial starts paused, and queues the processes and their mappings for
 * the resolvers. */
int attachment_attach(struct attachment *attachment, const struct trial_spec *spec, struct resolvers *resolvers,
		      struct failure *failure);

/* Disables or enables the sampled and the counted events. The sideband stays on, so that what is mapped during a pause
 * gets its name. */
void attachment_set_paused(struct attachment *attachment, bool is_paused);

/* As tracker_follow_cpus(). A system-wide trial also gets its events on the CPUs that have come online. */
int attachment_follow_cpus(struct attachment *attachment);

void attachment_clear(struct attachment *attachment);
