/* Joins the diffs of several JMH benchmarks into one report, under a table with a row for each benchmark. */
#pragma once

#include "client/analysis/diff/cost.h"
#include "client/analysis/view.h"

struct benchmark_diff {
	const char *name; /* sanitized; with its mode and parameters */
	size_t forks[2];  /* before and after */
	char *report;     /* in the view's format; NULL if the two sides were not compared */
	struct ratio cost;
	bool is_time, fails_gate;
};

typedef VEC(struct benchmark_diff) benchmark_diff_vec;

static inline bool benchmark_is_matched(const struct benchmark_diff *benchmark)
{
	return benchmark->forks[0] > 0 && benchmark->forks[1] > 0;
}

void benchmarks_report_print(const benchmark_diff_vec *benchmarks, const struct view *view, FILE *out);
