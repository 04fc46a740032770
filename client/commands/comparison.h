/* The end of every command that compares: it turns the profile files of two sides into a report and an exit status. */
#pragma once

#include "client/analysis/diff/cost.h"
#include "client/analysis/diff/diff_run.h"
#include "client/commands/options.h"

/* The status of a comparison that --fail-slower or --fail-above failed. */
#define EXIT_GATE 3

struct comparison_run {
	char *name; /* for messages: a path, a trial or "run 2 of A" */
	byte_vec file;
	struct run_facts facts;
};

/* All zeroes is an empty comparison. Side 0 is before, and side 1 is after. */
struct comparison {
	VEC(struct comparison_run) runs[2];
	const char *labels[2]; /* borrowed: what each side is, such as its command. Or NULL */
	bool is_interleaved;   /* the sides ran in turn, so their runs pair up in order */
};

/* Adds a run. It copies the name, and takes over the bytes of *file, which it leaves empty. */
void comparison_add(struct comparison *comparison, int side, const char *name, byte_vec *file, struct run_facts facts);

/* Adds the run of a trial or a file, unless its side has it already. Logs its own failures, and returns an exit status.
 */
int comparison_load(struct comparison *comparison, const struct options *options, int side, const char *name);

/* Checks that a run has its side's --phase, so that a series can stop at its first run. Logs its own failures, and
 * returns an exit status. */
int comparison_check_phase(const struct options *options, int side, const char *name, const byte_vec *file);

void comparison_clear(struct comparison *comparison);

/* Adds symbols to the files, writes the report where the options say, and applies their gates. Each side needs a run.
 * Logs its own failures, and returns an exit status. */
int comparison_report(struct comparison *comparison, const struct options *options);

/* The same, to a stream that the caller has opened and fitted the view to. With a report, it also gives the cost. */
int comparison_print(struct comparison *comparison, const struct options *options, FILE *out, struct ratio *ret_cost,
		     bool *ret_is_time);
