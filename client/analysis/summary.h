/* The first step of the analysis: the samples that a view selects, added up by each key that reports have a table for.
 */
#pragma once

#include "client/analysis/code/callees.h"
#include "client/analysis/names/short_names.h"
#include "client/analysis/thread_selection.h"
#include "client/analysis/time_selection.h"
#include "client/analysis/totals_array.h"
#include "client/analysis/view.h"
#include "client/analysis/waits/java_waits.h"
#include "client/profile/profile.h"

struct sampled_address {
	uint32_t code, offset;
	uint32_t row; /* of summary.site_totals */
};

/* Samples that end in one location and have one self place; see self_place.h. */
struct sampled_site {
	uint32_t location, interpreted_frame;
	uint32_t row; /* of summary.site_totals */
};

struct summary {
	const struct profile *profile;
	const struct view *view;
	struct time_selection time;
	bool *is_thread_selected;
	struct thread_selection selection;
	struct short_names *names;
	size_t main_event; /* the first event that has selected samples; a single share or count is of this event */
	struct totals total;

	struct totals recorded; /* all the profile's samples, selected or not; without squared weights */

	u32_vec sampled_stacks; /* those in which selected samples end, in the order in which the counts reach them */
	struct totals_array stack_totals; /* by stack */
	struct totals_array code_totals;  /* by code */
	/* By location. Further rows are for the interpreter's sites, and for the addresses that have several sites. */
	struct totals_array site_totals;

	/* These are sorted, hottest first. Beside each is its key. */
	struct totals_table methods;            /* origin, method */
	struct totals_table origins;            /* origin */
	struct totals_table processes;          /* process */
	struct totals_table containers;         /* container; has only those with samples */
	struct totals_table phases;             /* phase; likewise, and empty for a trial without marks */
	struct totals_table threads;            /* thread; all that are selected; in a phase, if sampled */
	struct totals_table states;             /* state; empty except with the wall event */
	struct totals_table thread_states;      /* thread, state; likewise */
	struct totals_table java_states;        /* a Java state's string id; likewise */
	struct totals_table thread_java_states; /* thread, Java state; likewise */
	struct java_waits java_waits;
	struct callees callees; /* what each call costs */

	/* Both are sorted by code and offset. So are the tables of most profiles, which a walk then reads in order. */
	VEC(struct sampled_site) sampled_sites;
	VEC(struct sampled_address) sampled_addresses;
	uint32_t *first_addresses; /* by code, and one more: its first index in sampled_addresses */
};

/* The profile and the view must outlive the summary. */
struct summary *summary_new(const struct profile *profile, const struct view *view);
void summary_free(struct summary *summary);

/* Whether a count lies in the view's time and belongs to one of its threads. */
static inline bool summary_selects(const struct summary *summary, const struct profile_count *count)
{
	return summary->time.is_bucket_selected[count->bucket] && summary->time.is_epoch_selected[count->epoch] &&
	       summary->is_thread_selected[count->thread];
}

/* Like totals_add(), from the samples at an address. */
static inline void summary_add_address(struct totals *to, const struct summary *summary,
				       const struct sampled_address *address)
{
	totals_add_row(to, &summary->site_totals, address->row);
}

static inline struct totals summary_totals_at(const struct summary *summary, const struct sampled_address *address)
{
	struct totals totals = { 0 };
	summary_add_address(&totals, summary, address);
	return totals;
}

/* Whether --process and --container, if they are given, match a process. */
bool summary_matches_process(const struct summary *summary, const struct profile_process *process);

/* Whether --method is given and matches a method, by its whole name or by the short one that reports show. */
bool summary_matches_method(const struct summary *summary, uint32_t method);

/* The number of selected samples, of all events. */
uint64_t summary_samples(const struct summary *summary);
