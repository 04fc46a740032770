/* What one run of a command, or one operation, costs: the weight of the first event. And how the costs of two sets of
 * runs compare. In each pair of figures, 0 is before and 1 is after. */
#pragma once

#include "client/analysis/diff/diff_run.h"

enum cost_basis {
	COST_UNKNOWN, /* the profiles are windows on work of unknown size, so only shares compare */
	COST_PER_RUN,
	COST_PER_OPERATION,
};

/* A quantity on both sides, for each run or operation. */
struct ratio {
	bool is_known;     /* if not, the rest is 0 */
	bool has_interval; /* false with one run a side: the noise is then unknown */
	double values[2];  /* the means of the runs that were not disturbed */
	double deviations[2], least[2], most[2];
	double ratio;     /* after over before. It and its interval are 0 if either side's value is */
	double low, high; /* a 95% interval of the ratio. Without has_interval, it is of the sampling error alone */
};

/* An event that every run counted, or a quotient of two such. */
struct cost_counter {
	const char *name;
	bool is_time, is_quotient;
	struct ratio ratio;
};

struct cost {
	enum cost_basis basis;
	enum cost_source source; /* of the total. The rows share it in proportion to their samples */
	bool is_time;            /* the values are nanoseconds; otherwise, counts of the event */
	const char *event;       /* such as "cpu-clock" */
	char *unit;              /* "ns/run", "ns/op", "cycles/op"...; NULL if the basis is unknown */
	char *why_unknown;       /* the cause and the remedy, as sentences, if the basis is unknown */
	size_t run_counts[2];
	bool is_paired;
	struct ratio total; /* the cost itself */
	struct ratio wall_ns, cpu_ns;
	VEC(struct cost_counter) counters;

	/* Whether much of the total has no sample to stand for it, as the kernel's time has none unless the daemon is
	 * root. That part then gets a row of its own. */
	bool has_unsampled_part;
	double sampled[2]; /* the total, less that part */
};

enum verdict {
	VERDICT_UNKNOWN, /* there is no cost */
	VERDICT_SAME,    /* the interval holds 1 */
	VERDICT_FASTER,
	VERDICT_SLOWER,
};

static inline enum verdict ratio_verdict(const struct ratio *ratio)
{
	if (ratio->ratio == 0)
		return VERDICT_UNKNOWN;
	if (ratio->low > 1)
		return VERDICT_SLOWER;
	return ratio->high < 1 ? VERDICT_FASTER : VERDICT_SAME;
}

/* The gate: whether the ratio grew by more than `allowed`, which is 0.05 for 5%, and by more than the noise. */
static inline bool ratio_exceeds(const struct ratio *ratio, double allowed)
{
	return ratio_verdict(ratio) == VERDICT_SLOWER && ratio->ratio > 1 + allowed;
}

/* Finds the cost from at least one run a side, and completes the runs. The runs must be of one event. They are paired
 * if `is_interleaved`, or if their start times show that they ran in turn. */
void cost_find(diff_run_vec runs[2], bool is_interleaved, warning_vec *warnings, struct cost *ret);
void cost_clear(struct cost *cost);

/* The part of a run's cost that its samples share. */
double cost_sampled(const struct cost *cost, const struct diff_run *run);
