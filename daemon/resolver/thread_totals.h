/* What each thread's CPU time and allocated bytes were at each cut (see sampler/window.h), so that a profile which
 * starts there can leave out what came before. A trial without cuts pays nothing for it. */
#pragma once

#include "daemon/resolver/profile/tasks.h"

/* All zeroes is empty. */
struct thread_totals {
	VEC(struct totals_at_cut) cuts; /* in the order of time */
};

void thread_totals_clear(struct thread_totals *totals);

/* Notes the totals for the record's cut, and forgets those of the cuts that the record removes. */
void thread_totals_cut(struct thread_totals *totals, const struct cut_record *record, const thread_vec *threads);

/* Call it after a collection, since later threads get the rows that it has freed. */
void thread_totals_collect(struct thread_totals *totals, const thread_vec *threads);

/* Copies the threads to the empty *ret, with the totals of the running time length_ns that began at a cut. */
void thread_totals_since(const struct thread_totals *totals, uint64_t since_ns, uint64_t length_ns,
			 const thread_vec *threads, thread_vec *ret);
