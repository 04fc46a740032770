/* What follows from the counters of --count: instructions per cycle, miss rates, CPUs used and the like. */
#pragma once

#include "client/analysis/summary.h"
#include "client/analysis/warnings/warning_list.h"

struct counter_ratio {
	const char *name;  /* a stable word for scripts; NULL if the counter has no ratio */
	const char *words; /* what follows the value in text */
	double value;
	bool is_share; /* text shows it as a percentage */
};

/* The ratio that has this counter as its numerator. Its denominator must have counted in the same modes, and both on
 * every kind of core. */
struct counter_ratio counter_ratio_of(const struct profile *profile, const struct profile_counter *counter);

/* Whether the view has left out part of the trial's time, which the counters still include. */
bool counters_outlast_view(const struct summary *summary);

/* The number of operations to divide the counters by, or 0 if it is not known for the whole trial. */
uint64_t counters_operations(const struct summary *summary);

/* Warns of counters that are missing, estimated or partial. */
void counters_warn(const struct profile *profile, warning_vec *warnings);
