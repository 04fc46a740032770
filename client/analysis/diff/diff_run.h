/* One run of one side of a diff, and the totals that its cost can be found from. */
#pragma once

#include "client/analysis/analysis.h"

/* What is known of a run from outside its profile. Each is 0 if it is not known. */
struct run_facts {
	uint64_t wall_ns, cpu_ns; /* of the whole command, with the children that it waited for */
	uint64_t operations;      /* in place of the trial's own */
	bool is_other_work;       /* the two sides are different phases */
};

/* Where a run's total comes from, the least exact first. */
enum cost_source {
	COST_FROM_SAMPLES,
	COST_FROM_COUNTER,  /* --count counted the event that was sampled */
	COST_FROM_CPU_TIME, /* the event is a CPU clock, and the kernel's account of the command is known */
};

struct diff_run {
	const char *name; /* of its file or trial */
	const struct analysis *analysis;
	uint64_t samples, operations;

	/* These are set by cost_find(). The figures are for each run or operation, and 0 if they are unknown. */
	double cost, wall_ns, cpu_ns;
	bool is_disturbed; /* it, or its pair, lies so far from the others that the figures leave it out */

	/* These are of the whole run, and 0 if they are unknown. */
	double totals[COST_FROM_CPU_TIME + 1]; /* by enum cost_source */
	double total_wall_ns, total_cpu_ns;

	double effective_samples; /* how many samples of equal weight would be as exact as its own */
	const char *why_partial;  /* why it is not one whole run of a command, worded to follow its name; or NULL */
	bool is_timed;      /* its times are its facts. Otherwise they are the profile's, whose CPU time may be short */
	bool is_other_work; /* as in its facts */
	bool is_fork;       /* its operations were saved with it, as the JMH plugin does */
	bool is_filtered;   /* the view leaves out some of the threads or the time that its counters cover */
};

typedef VEC(struct diff_run) diff_run_vec;

/* The name and the analysis are borrowed. */
struct diff_run diff_run_make(const char *name, const struct analysis *analysis, struct run_facts facts);

static inline const struct profile *diff_run_profile(const struct diff_run *run)
{
	return run->analysis->summary->profile;
}

/* The name of the event that its cost is a weight of. */
static inline const char *diff_run_event(const struct diff_run *run)
{
	return diff_run_profile(run)->trial->events[run->analysis->summary->main_event];
}

/* A counter of --count that has a value and covers just what the view selects, or NULL. */
const struct profile_counter *diff_run_counter(const struct diff_run *run, const char *name);

/* The first run of either side for which `condition`, an expression in `it`, holds; or NULL. */
#define diff_run_find(runs, condition) \
	({ \
		const struct diff_run *found_ = NULL; \
		for (int side_ = 0; side_ < 2; side_++) \
			vec_foreach(it, &(runs)[side_]) \
				if (!found_ && (condition)) \
					found_ = it; \
		found_; \
	})
