/* Counts what a trial's profile leaves out, and warns of it: samples that the caller may not see, samples with unknown
 * mappings, and the work of threads that end before their first sample. */
#pragma once

#include "daemon/sampler/targets/attachment.h"
#include "daemon/sampler/window.h"

struct coverage {
	uint64_t denied_samples;   /* left out, since the caller may not profile their process */
	uint64_t doubtful_samples; /* left without a name, since their process's mappings were unknown */
	/* Of the first event: the periods that the samples stand for, and the kernel's count when the trial began. */
	uint64_t sampled_periods, count_before;
	bool has_warned_of_short_threads;
};

/* Notes the kernel's event count so far. Call this when a trial begins later than its events were enabled, as with
 * --delay. */
void coverage_begin(struct coverage *coverage, const struct attachment *attachment);

/* Takes each sample before duplicates are removed, since the kernel's count, which it is compared with, includes the
 * duplicates too. */
void coverage_count_sample(struct coverage *coverage, const struct event_plan *plan, const struct sample *sample);

/* The samples that `before` has counted are left out, and a warning that was only about those is withdrawn. */
void coverage_warn(struct coverage *coverage, const struct trial_totals *before, const struct attachment *attachment,
		   struct send_queue *queue);
