#include "client/analysis/analysis.h"

struct analysis *analysis_new(const struct profile *profile, const struct view *view)
{
	struct analysis *analysis = xcalloc(1, sizeof(*analysis));
	analysis->summary = summary_new(profile, view);
	vec_append(&analysis->warnings, analysis->summary->warnings.items, analysis->summary->warnings.count);
	return analysis;
}

void analysis_free(struct analysis *analysis)
{
	if (!analysis)
		return;
	vec_free(&analysis->warnings);
	summary_free(analysis->summary);
	free(analysis);
}
