/* The model that every report is formatted from: one profile, seen through one view. It runs the steps of the analysis
 * in order, each from the results before it: the summary, the call tree, the regions and the warnings. Listings are too
 * costly to make for every region, so a renderer asks listing.h for those that it shows. */
#pragma once

#include "client/analysis/call_tree.h"
#include "client/analysis/code/loops.h"
#include "client/analysis/regions.h"
#include "client/analysis/source/own_code.h"
#include "client/analysis/summary.h"
#include "client/analysis/warnings/warnings.h"

struct analysis {
	struct summary *summary;
	struct call_tree call_tree;
	struct totals_table method_totals; /* key: method. Self plus callees, hottest first; empty without stacks */
	region_vec regions;                /* hottest first */
	struct loops loops;
	warning_vec warnings;
	struct own_code *own_code; /* looks at the disk only when it is asked */
};

/* The profile and the view must outlive the analysis. */
struct analysis *analysis_new(const struct profile *profile, const struct view *view);
void analysis_free(struct analysis *analysis);
DEFINE_CLEANUP(struct analysis *, analysis_free)
