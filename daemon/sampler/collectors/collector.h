/* A collector is one kind of trial. It chooses the events and their rate, and decides which samples go into the profile
 * with what weight. The recorder drives it through these operations, and does not know which kind it is.
 *
 * To add one, define its struct collector in a new file, declare it here, and list it in collector_table.c. */
#pragma once

#include "daemon/sampler/targets/attachment.h"

/* What a collector adds to a sample that it puts into the profile. */
struct sample_details {
	uint64_t weight; /* in the event's unit */
	enum thread_state state;
	bool is_repeat; /* it has no address or stack of its own, and takes those of the thread's last sample */
};

/* What the recorder lends to a collector. It outlives the collector's state. */
struct collector_context {
	const struct trial_spec *spec;
	struct attachment *attachment;
	struct send_queue *warnings;
	/* Queues a sample for its resolver. Returns false if it was dropped, or if the caller may not see it. */
	bool (*emit)(void *recorder, const struct sample *sample, struct sample_details details);
	void *recorder;
};

struct collector_rate {
	uint32_t frequency_hz;       /* to show to the caller; 0 for a trial with a period */
	uint64_t samples_per_second; /* what the trial uses of the machine's budget */
};

struct collector {
	/* Completes a plan from event_plan_init(): its traits, its rate and its counters. */
	int (*plan)(const struct trial_spec *spec, struct event_plan *plan, struct send_queue *warnings,
		    struct failure *failure);
	/* Called once the events are enabled. Returns the state that the operations below take. */
	void *(*start)(const struct collector_context *context);
	void (*free)(void *state);
	/* Takes each of the kernel's samples that lies within the trial and is no duplicate. Before emitting it, the
	 * collector must call tracker_drain() up to its time, so that the resolver has the mappings first. */
	void (*on_sample)(void *state, const struct sample *sample);
	struct collector_rate (*rate)(const void *state);

	/* The rest may be NULL. */

	/* Sets the fields of the resolvers' setup record that tell what kind of profile to write. */
	void (*describe)(struct setup_record *setup);
	/* Called when the backend has handed over all samples up to until_ns. */
	void (*on_drained)(void *state, uint64_t until_ns);
	/* Called after each drain while the trial runs, so also early. Returns the time by which to call it again. */
	uint64_t (*tick)(void *state, uint64_t now_ns);
	/* Whether the trial is complete. A collector that has this operation is not ended by a request to stop. */
	bool (*is_done)(const void *state);
	/* Takes the trial's new share of the machine's limit "samples-per-second". */
	void (*allow)(void *state, uint64_t samples_per_second);
	/* Queues warnings, before each checkpoint. */
	void (*warn)(const void *state);
	/* Emits whatever is still pending, after the last drain, and before a pause or a new phase. */
	void (*flush)(void *state);
	/* Called at the end of a pause, during which there was no tick(), with the length of all pauses so far. */
	void (*resume)(void *state, uint64_t paused_ns);
};

extern const struct collector cpu_collector, wall_collector, snapshot_collector;

/* The collector that runs a trial with this spec. */
const struct collector *collector_for(const struct trial_spec *spec);
