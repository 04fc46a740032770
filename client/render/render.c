#include "client/render/render.h"

void render(const struct profile *profile, const struct view *view, FILE *out)
{
	static void (*const printers[])(const struct analysis *, FILE *) = {
		[FORMAT_TEXT] = text_report_print,           [FORMAT_JSON] = json_report_print,
		[FORMAT_COLLAPSED] = collapsed_report_print, [FORMAT_HTML] = html_report_print,
		[FORMAT_PPROF] = pprof_report_print,         [FORMAT_TRACE] = trace_report_print,
	};
	_cleanup_(analysis_freep) struct analysis *analysis = analysis_new_for_report(profile, view);
	printers[view->format](analysis, out);
}
