#include "client/analysis/analysis.h"

struct analysis *analysis_new(const struct profile *profile, const struct view *view)
{
	struct analysis *analysis = xcalloc(1, sizeof(*analysis));
	analysis->summary = summary_new(profile, view);
	analysis->own_code = own_code_new(profile, view);
	call_tree_make(analysis->summary, &analysis->call_tree);
	if (profile->has_stacks)
		call_tree_method_totals(&analysis->call_tree, &analysis->method_totals);
	regions_find(analysis->summary, &analysis->regions);
	loops_find(analysis->summary, analysis->own_code, &analysis->loops);
	warnings_find(analysis->summary, &analysis->regions, &analysis->method_totals, &analysis->warnings);
	return analysis;
}

void analysis_free(struct analysis *analysis)
{
	if (!analysis)
		return;
	warnings_clear(&analysis->warnings);
	loops_clear(&analysis->loops);
	vec_free(&analysis->regions);
	totals_table_clear(&analysis->method_totals);
	call_tree_clear(&analysis->call_tree);
	own_code_free(analysis->own_code);
	summary_free(analysis->summary);
	free(analysis);
}
