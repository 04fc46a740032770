#include "client/analysis/stack_warnings.h"

void stack_warnings_find(const struct summary *summary, const struct totals_table *method_totals, warning_vec *warnings)
{
	const double share_that_matters = 0.05;
	vec_foreach(row, &method_totals->rows) {
		double share = totals_share(&row->totals, &summary->total, summary->main_event);
		if (share >= share_that_matters && streq(profile_method(summary->profile, row->key[0]), "[truncated]"))
			warnings_add(warnings, "truncated-stacks",
				     "%.1f%% of the stacks are [truncated]: they were deeper than the copy, or went "
				     "through code with no unwind information. Raise --stack-bytes.",
				     100 * share);
	}
	if (summary->view->format == FORMAT_COLLAPSED && !summary->profile->has_stacks)
		warnings_add(warnings, "no-stacks",
			     "The trial has no stacks, so each line is a single method. Start it with --stacks.");
}
