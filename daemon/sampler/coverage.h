/* Keeps track of what a trial's samples do not cover, and warns of it. */
#pragma once

#include "daemon/sampler/targets/attachment.h"

struct coverage {
	uint64_t denied_samples;   /* left out, since the caller may not profile their process */
	uint64_t doubtful_samples; /* left without a name, since their process's mappings were unknown */
	/* Of the first event: the periods that the samples stand for, and the kernel's count when the trial began. */
	uint64_t sampled_periods, count_before;
	bool has_warned_of_short_threads;
};

/* Call this when a trial begins later than its events were enabled. */
void coverage_begin(struct coverage *coverage, const struct attachment *attachment);

/* Takes each sample that the backend delivers, before duplicates are removed: the kernel counts those twice too. */
void coverage_count_sample(struct coverage *coverage, const struct event_plan *plan, const struct sample *sample);

void coverage_warn(struct coverage *coverage, const struct attachment *attachment, struct send_queue *queue);
