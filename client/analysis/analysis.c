#include "client/analysis/analysis.h"

#include "client/analysis/counter_ratios.h"
#include "client/analysis/source/own_warnings.h"

static void find_own_lines(struct analysis *analysis)
{
	const struct summary *summary = analysis->summary;
	bool is_asked = summary->view->sections & SECTION_SOURCE;
	if (!is_asked && summary->view->format != FORMAT_JSON)
		return;
	own_lines_find(&analysis->call_tree, analysis->own_code, &analysis->own_lines);
	if (is_asked)
		own_functions_find(summary, &analysis->own_lines, &analysis->own_functions);
	own_warnings_find(summary, &analysis->own_lines, is_asked ? analysis->source_files : NULL, &analysis->warnings);
}

static struct analysis *analyse(const struct profile *profile, const struct view *view, bool is_for_text)
{
	struct analysis *analysis = xcalloc(1, sizeof(*analysis));
	analysis->summary = summary_new(profile, view);
	analysis->own_code = own_code_new(profile, view);
	analysis->source_files = source_files_new(profile, analysis->own_code);
	if (!is_for_text || profile->has_stacks || view->sections & (SECTION_TREE | SECTION_SOURCE))
		call_tree_make(analysis->summary, &analysis->call_tree);
	analysis->region_count =
		regions_find(analysis->summary, is_for_text ? view->top : SIZE_MAX, &analysis->regions);
	if (is_for_text && !(view->sections & SECTION_LOOPS))
		loops_find_listed(analysis->summary, analysis->own_code, &analysis->regions, &analysis->loops);
	else
		loops_find(analysis->summary, analysis->own_code, &analysis->loops);
	allocations_find(analysis->summary, &analysis->allocations);
	thread_selection_warn(&analysis->summary->selection, &analysis->warnings);
	warnings_find(analysis->summary, &analysis->regions, &analysis->warnings);
	if (!analysis->summary->time.has_other_phases)
		counters_warn(profile, &analysis->warnings);
	find_own_lines(analysis);
	return analysis;
}

struct analysis *analysis_new(const struct profile *profile, const struct view *view)
{
	return analyse(profile, view, false);
}

struct analysis *analysis_new_for_report(const struct profile *profile, const struct view *view)
{
	return analyse(profile, view, view->format == FORMAT_TEXT);
}

void analysis_free(struct analysis *analysis)
{
	if (!analysis)
		return;
	warnings_clear(&analysis->warnings);
	loops_clear(&analysis->loops);
	allocations_clear(&analysis->allocations);
	vec_free(&analysis->regions);
	call_tree_clear(&analysis->call_tree);
	own_functions_clear(&analysis->own_functions);
	own_lines_clear(&analysis->own_lines);
	source_files_free(analysis->source_files);
	own_code_free(analysis->own_code);
	summary_free(analysis->summary);
	free(analysis);
}
