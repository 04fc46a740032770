/* What a JVM allocated: the time that compiled code spent allocating each class, and the bytes of each thread. */
#pragma once

#include "client/analysis/summary.h"

struct allocations {
	/* Key: the string id of a class. */
	struct totals_table classes;    /* the inline code and its slow path together, hottest first */
	struct totals_table slow_paths; /* the part below the slow path's call; needs stacks */
	struct totals searched;         /* the samples in code that was searched for allocations */
	/* The selected threads that allocated anything, most bytes first. Their bytes ignore the view's time window,
	 * and a view of a phase has none. */
	VEC(const struct profile_thread *) threads;
};

void allocations_find(const struct summary *summary, struct allocations *ret);
void allocations_clear(struct allocations *allocations);

/* Bytes per second. */
double allocations_rate(const struct profile_thread *thread);
