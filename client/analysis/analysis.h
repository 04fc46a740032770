/* The model that every report is formatted from: one profile, seen through one view. It runs the steps of the analysis
 * in order, each from the results before it: the summary, the call tree, the regions, the own lines and the warnings.
 * Listings are too costly to make for every region, so a renderer asks listing.h for those that it shows. */
#pragma once

#include "client/analysis/call_tree.h"
#include "client/analysis/code/allocations.h"
#include "client/analysis/code/loops.h"
#include "client/analysis/regions.h"
#include "client/analysis/source/own_functions.h"
#include "client/analysis/source/source_files.h"
#include "client/analysis/summary.h"
#include "client/analysis/warnings/warnings.h"

struct analysis {
	struct summary *summary;
	struct call_tree call_tree;
	region_vec regions;  /* hottest first */
	size_t region_count; /* with those that `regions` leaves out */
	struct loops loops;
	struct allocations allocations;
	warning_vec warnings;

	/* These two look at the disk only when they are asked. */
	struct own_code *own_code;
	struct source_files *source_files;
	struct own_lines own_lines;         /* empty except for the JSON and for --show source */
	struct own_functions own_functions; /* empty except for --show source */
};

/* The profile and the view must outlive the analysis. */
struct analysis *analysis_new(const struct profile *profile, const struct view *view);

/* Leaves out what a report in the view's format does not print. For text, that is the regions past --top that are not
 * listed, and unless a section needs them, the loops of other code and the call tree of a profile without stacks. */
struct analysis *analysis_new_for_report(const struct profile *profile, const struct view *view);
void analysis_free(struct analysis *analysis);
DEFINE_CLEANUP(struct analysis *, analysis_free)
