#include "client/render/render.h"

void render(const struct profile *profile, const struct view *view, FILE *out)
{
	static void (*const printers[])(const struct summary *, FILE *) = {
		[FORMAT_TEXT] = text_report_print,           [FORMAT_JSON] = json_report_print,
		[FORMAT_COLLAPSED] = collapsed_report_print, [FORMAT_HTML] = html_report_print,
		[FORMAT_PPROF] = pprof_report_print,
	};
	_cleanup_(summary_freep) struct summary *summary = summary_new(profile, view);
	printers[view->format](summary, out);
}
