/* The rows of a diff: what each method or line has on each side, and whether chance explains the difference. In each
 * pair of figures, 0 is before and 1 is after. Runs that were disturbed are left out. */
#pragma once

#include "client/analysis/diff/cost.h"
#include "client/analysis/diff/inlining_changes.h"
#include "common/string_table.h"

/* The rows that make a table add up to the cost. They have no key and no place. */
#define CHANGE_UNSAMPLED "[not sampled]"
#define CHANGE_NO_OWN_LINE "[no exact own line]"

struct change {
	const char *name;              /* the method's */
	const char *place;             /* of a line: "File.c:12" */
	uint32_t key;                  /* the function's (function_key.h) */
	struct inlining_note inlining; /* of a method */
	uint64_t samples[2];           /* of all runs together */
	double shares[2],
		cpu_ns[2];   /* means over the runs; cpu_ns is not divided by the operations, and NaN if unknown */
	double costs[2];     /* in the cost's unit; 0 if there is no cost */
	bool is_share_noise; /* chance explains the change of its share. This is the JSON's "noise" */
	bool is_noise;       /* chance explains the change of its cost, or of its share if there is no cost */
};

typedef VEC(struct change) change_vec;

struct changes_input {
	const diff_run_vec *runs; /* both sides' */
	const struct cost *cost;
	const struct function_keys *keys;
	struct string_table *places; /* gets the text of the rows' places */
};

/* With a cost, each of these gives what changed and then the noise, and in each the largest difference of cost first.
 * Without one, they are in the order of changes_sort_by_share(). */

/* The costs add up to the total. */
void changes_of_methods(const struct changes_input *input, change_vec *ret);

/* A row for each file or JIT tier, which has no key. The costs add up to the total. */
void changes_of_origins(const struct changes_input *input, change_vec *ret);

/* Approximate lines are left out, since they move with the compiler's choices though the time does not. */
void changes_of_lines(const struct changes_input *input, change_vec *ret);

/* An own line has the library code that it calls. The costs add up to the total, unless no own line is exact: then
 * there are no rows. */
void changes_of_own_lines(const struct changes_input *input, change_vec *ret);

/* The samples that one run has in one of the rows that a caller has made up. */
struct change_part {
	const struct diff_run *run;
	uint32_t row;
	struct call_weight weight;
};

typedef VEC(struct change_part) change_part_vec;

/* Fills in the figures of rows that have only their names. The parts are in the order of the runs, before and then
 * after, and of none that was disturbed. The rows keep their order. */
void changes_of_parts(const struct changes_input *input, const change_part_vec *parts, change_vec *rows);

/* Puts what grew in share first, then what shrank, then the noise; and the largest first in each. */
void changes_sort_by_share(change_vec *changes);

/* The change of the share, in percentage points. */
static inline double change_points(const struct change *change)
{
	return 100 * (change->shares[1] - change->shares[0]);
}
