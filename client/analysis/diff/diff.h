/* Compares two sets of runs: how the cost changed (cost.h), which methods and lines account for that (changes.h), and
 * whether noise explains it. In each pair of figures, 0 is before and 1 is after. */
#pragma once

#include "client/analysis/alignment/alignment.h"
#include "client/analysis/diff/changes.h"

/* A method that has instructions in both typical runs, and its hottest code in each. */
struct diff_listable {
	const char *name;
	const struct region *regions[2];
};

struct diff {
	const char *labels[2]; /* what each side is: a command, a folder or a file. Or NULL */
	bool is_interleaved;   /* the sides ran in turn, so their runs pair up in order */
	bool has_gate;         /* --fail-slower was given. It fails if ratio_exceeds(&cost.total, allowed) */
	double allowed;        /* 0.05 for 5% */

	diff_run_vec runs[2];
	uint64_t samples[2]; /* of all runs together */

	/* The rest is made by diff_finish(). */
	struct cost cost;
	size_t typical[2];               /* the index of the run that is nearest to its side's mean */
	const struct analysis *sides[2]; /* the analyses of those runs */
	change_vec methods, origins, lines, own_lines;

	warning_vec warnings;         /* about the comparison */
	warning_vec side_warnings[2]; /* about the runs of each side: those that apply to a diff, each code once */

	/* Those of `methods` that changed or are warm, in the same order but that the one to show is the first. */
	VEC(struct diff_listable) listables;
	/* The first of `methods` that matters and is listable, or NULL, and its hottest codes, aligned. */
	const char *shown_name;
	struct alignment *alignment;

	struct function_keys *keys;
	struct string_table places;
};

/* Adds a run to a diff, which starts as all zeroes but for its first four fields. The name and the analysis must
 * outlive the diff. Fails, with the reason and the remedy, if the run cannot be compared with those before it. */
int diff_add_run(struct diff *diff, int side, const char *name, const struct analysis *analysis, struct run_facts facts,
		 struct failure *failure);

/* Call it once, when each side has its runs. */
void diff_finish(struct diff *diff);

/* The caller frees the result, which the diff must outlive. */
struct alignment *diff_align(const struct diff *diff, const struct diff_listable *method);

void diff_clear(struct diff *diff);
