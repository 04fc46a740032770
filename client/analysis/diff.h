/* What got hotter and colder between two profiles. */
#pragma once

#include "client/analysis/summary.h"
#include "common/string_table.h"

struct change {
	const char *name;
	const char *place; /* of a line: "File.c:12" */
	uint64_t samples[2];
	double shares[2], cpu_ns[2];
	double squared_weights; /* of both sides' samples, each in units of its side's mean weight */
	bool is_noise;
};

typedef VEC(struct change) change_vec;

struct diff {
	const struct summary *sides[2];
	struct string_table names;
	change_vec methods, lines; /* what grew, then what shrank, then the noise; the largest first in each */
	/* The hottest region on each side of the method to show, or NULL. */
	const char *shown_name;
	const struct region *shown[2];
};

void diff_make(const struct summary *before, const struct summary *after, struct diff *ret);
void diff_clear(struct diff *diff);

/* As text, JSON or Markdown, by the summaries' view. */
void diff_print(const struct diff *diff, FILE *out);

/* In points. */
static inline double change_points(const struct change *change)
{
	return 100 * (change->shares[1] - change->shares[0]);
}
