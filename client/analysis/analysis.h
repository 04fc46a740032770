/* The model that every report is formatted from. */
#pragma once

#include "client/analysis/summary.h"

struct analysis {
	struct summary *summary;
	VEC(struct report_warning) warnings;
};

/* The profile and the view must outlive the analysis. */
struct analysis *analysis_new(const struct profile *profile, const struct view *view);
void analysis_free(struct analysis *analysis);
DEFINE_CLEANUP(struct analysis *, analysis_free)
