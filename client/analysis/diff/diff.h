/* Compares two analyses: which methods and lines got hotter or colder, and whether sampling error explains it. Methods
 * are matched by name. */
#pragma once

#include "client/analysis/analysis.h"
#include "common/string_table.h"

struct change {
	const char *name;
	const char *place; /* of a line: "File.c:12" */
	uint64_t samples[2];
	double shares[2], cpu_ns[2]; /* in each pair, 0 is before and 1 is after */
	double squared_weights;      /* of both sides' samples, each in units of its side's mean weight */
	bool is_noise;
};

typedef VEC(struct change) change_vec;

struct diff {
	const struct analysis *sides[2];
	struct string_table names;
	/* What grew, then what shrank, then the noise; the largest first in each. Approximate lines are left out, since
	 * they move with the compiler's choices though the time does not. */
	change_vec methods, lines;
	/* The first of `methods` that has instructions on both sides, or NULL, and its hottest region on each. */
	const char *shown_name;
	const struct region *shown[2];
};

void diff_make(const struct analysis *before, const struct analysis *after, struct diff *ret);
void diff_clear(struct diff *diff);

/* The change of the share, in percentage points. */
static inline double change_points(const struct change *change)
{
	return 100 * (change->shares[1] - change->shares[0]);
}
