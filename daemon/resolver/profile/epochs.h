/* A trial's samples, as a list of epochs. An epoch is a span of time with a label and its own counts. Samples go to the
 * last one, which is open. The others are sealed, and gain no more.
 *
 * Times count from the start of the trial. Every epoch lasts at least 1 ns, so a time names a boundary between epochs,
 * and does so alike in every resolver that was told to seal there.
 *
 * Within an epoch, samples are counted by time bucket. Buckets divide the running time, which leaves out pauses. They
 * have one width, which doubles when the epochs would span too many. So memory grows with the variety of stacks and not
 * with the length of the trial, and the buckets stay fine for as long as old epochs are dropped. */
#pragma once

#include "common/bounds.h"
#include "daemon/boundaries.h"
#include "daemon/resolver/profile/catalog.h"
#include "daemon/resolver/profile/counts.h"
#include "daemon/resolver/profile/stack_table.h"

#define COARSE_TIMELINE_WARNING "coarse-timeline"

enum boundary {
	BOUNDARY_LASTING, /* it stays until the epoch is dropped */
	BOUNDARY_PASSING, /* epochs_join() removes it */
};

struct epoch {
	char *label; /* or NULL */
	uint64_t start_ns, end_ns;
	uint64_t paused_ns;         /* of all the pauses before its start */
	enum boundary boundary;     /* at its end */
	VEC(struct count_run) runs; /* by ascending bucket */
};

struct epochs {
	VEC(struct epoch) list;
	struct stack_table stacks; /* of all epochs */
	uint64_t bucket_ns;
	count_row_vec fresh_rows; /* the open epoch's latest samples, which are not packed yet */
	uint64_t fresh_bucket;
	size_t row_count; /* of the packed rows */
	bool is_paused;
	bool is_coarsened; /* buckets were merged because of the number of rows, and not the length of the trial */
};

/* Sealed epochs that follow each other. It is valid until the next call that changes the epochs. */
struct epoch_range {
	const struct epoch *items;
	size_t count;
};

void epochs_init(struct epochs *epochs);
void epochs_clear(struct epochs *epochs);

/* Adds samples to the open epoch, even if their time is before its start, so that none is in two ranges or in none.
 * During a pause they are not counted. */
void epochs_add(struct epochs *epochs, uint64_t time_ns, struct count_row row);

/* Ends the open epoch, and opens one with the same label. There is nothing to end during a pause, or if the
 * epoch would have neither time nor samples. */
void epochs_seal(struct epochs *epochs, uint64_t time_ns, enum boundary boundary);

/* Seals, and gives the epochs from then on a label, which is copied. "" stands for none. */
void epochs_mark(struct epochs *epochs, uint64_t time_ns, const char *label);

/* A pause seals, and the next epoch starts only at the resumption. */
void epochs_pause(struct epochs *epochs, uint64_t time_ns);
void epochs_resume(struct epochs *epochs, uint64_t time_ns);

/* Does what a boundary_record says. One that `is_first` must come before any sample or seal. */
void epochs_cross(struct epochs *epochs, const struct boundary_record *boundary);

/* Removes the passing boundaries between sealed epochs. */
void epochs_join(struct epochs *epochs);

/* Removes the boundary at a time too, unless a pause or another label begins there. */
void epochs_join_at(struct epochs *epochs, uint64_t time_ns);

/* Drops the sealed epochs that had ended by then. Their stacks stay until epochs_compact_stacks(). */
void epochs_drop_before(struct epochs *epochs, uint64_t time_ns);

/* Frees the stacks that neither an epoch nor `held` reaches. Returns whether there were any: the others then have new
 * ids, which `held` gets too. */
bool epochs_compact_stacks(struct epochs *epochs, u32_vec *held);

/* The sealed epochs that started at or after a time: all of them for 0, and for the end of one, those after it. */
struct epoch_range epochs_since(const struct epochs *epochs, uint64_t time_ns);

/* The epochs that started from one time on and before another, which seals the open one if it is among them. Samples
 * that came after a boundary at until_ns are left for the range that starts there. */
struct epoch_range epochs_between(struct epochs *epochs, uint64_t since_ns, uint64_t until_ns);

/* Whether there has been any sample or seal. */
bool epochs_have_begun(const struct epochs *epochs);

/* The time in a range that was not paused. */
uint64_t epoch_range_running_ns(struct epoch_range range);

/* The bucket in which an epoch starts. No bucket of a later epoch is lower, or higher by MAX_BUCKETS. */
uint64_t epochs_first_bucket(const struct epochs *epochs, const struct epoch *epoch);

/* Calls `visit` for the counts of every epoch, the open one too. */
void epochs_visit(const struct epochs *epochs, void (*visit)(void *context, const struct count_row *row),
		  void *context);

/* Warns if the buckets are wider than the length of the trial would explain. */
void epochs_warn(const struct epochs *epochs, struct catalog *catalog);
