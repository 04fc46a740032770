/* The output of "diff" and "compare": chooses the format. */

#include "client/render/diff/diff_formats.h"
#include "client/render/render.h"

void diff_report_print(const struct diff *diff, FILE *out)
{
	const struct summary *before = diff->sides[0]->summary;
	if (before->view->format == FORMAT_JSON) {
		diff_json_print(diff, out);
		return;
	}
	_cleanup_(short_names_freep) struct short_names *names = short_names_new(before->profile, before->view);
	short_names_add_profile(names, diff->sides[1]->summary->profile);
	struct page page = { out, before, NULL, diff->sides[0], names };
	if (before->view->format == FORMAT_MARKDOWN)
		diff_markdown_print(&page, diff);
	else if (before->view->format == FORMAT_HTML)
		diff_html_print(&page, diff);
	else
		diff_text_print(&page, diff);
}
