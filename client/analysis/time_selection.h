/* Decides which of a profile's time --from, --to, --last and --phase select. The first three make a window, which is
 * rounded to the profile's time buckets. A phase is exact, since each count belongs to one epoch. */
#pragma once

#include "client/analysis/view.h"
#include "client/profile/profile.h"

/* The part of a selected epoch that lies in the window. */
struct time_span {
	uint64_t start_ns, end_ns;
	uint64_t earlier_ns; /* the length of the spans before it */
	const struct profile_epoch *epoch;
};

struct time_selection {
	uint64_t from_ns, to_ns;     /* the window, in running time */
	VEC(struct time_span) spans; /* in the order of time; none is empty */
	uint64_t duration_ns;        /* of all the spans. A rate is over this */

	bool has_window;       /* the window is less than the profile */
	bool has_other_phases; /* --phase leaves out some of the profile's time */

	bool is_bucket_selected[MAX_BUCKETS];
	bool *is_epoch_selected;
};

/* Returns NULL unless --phase matches none of the profile's phases. Then it returns a message that lists them, worded
 * to follow the profile's name, which the caller frees. */
char *time_selection_check(const struct profile *profile, const struct view *view);

void time_selection_make(const struct profile *profile, const struct view *view, struct time_selection *ret);
void time_selection_clear(struct time_selection *selection);

/* A profile has the threads' CPU time and allocated bytes, and the counters, only as totals of all its time. A report
 * of a window says so beside them, and one of a phase leaves them out. */
static inline bool time_selection_is_whole(const struct time_selection *selection)
{
	return !selection->has_window && !selection->has_other_phases;
}

/* The index of the first span that ends after a time, or else the number of spans. */
size_t time_selection_span_after(const struct time_selection *selection, uint64_t time_ns);

/* How much of the time between two points is selected. */
uint64_t time_selection_overlap_ns(const struct time_selection *selection, uint64_t start_ns, uint64_t end_ns);

/* When the selected time begins and ends on the wall clock. */
uint64_t time_selection_start_unix_ns(const struct time_selection *selection, const struct profile *profile);
uint64_t time_selection_end_unix_ns(const struct time_selection *selection, const struct profile *profile);
