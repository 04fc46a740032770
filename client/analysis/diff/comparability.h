/* Whether the runs of a diff can be compared at all, and what else than the program differs between them. */
#pragma once

#include "client/analysis/diff/diff_run.h"

/* Fails, with the reason and the remedy, if a run is of another event than `first`, or has no samples and was not
 * timed either. */
int comparability_check(const struct diff_run *run, const struct diff_run *first, struct failure *failure);

/* Warns of different machines, JVMs and privileges, each once. */
void comparability_warn(const diff_run_vec runs[2], warning_vec *warnings);
