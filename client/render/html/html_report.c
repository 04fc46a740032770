/* --format html for one profile. The page gets the selected counts and not their sums, because it adds them up again
 * when the reader filters. */

#include "client/render/html/code_blocks.h"
#include "client/render/html/html_page.h"
#include "client/render/html/jobs_block.h"
#include "client/render/html/profile_block.h"
#include "client/render/render.h"

void html_report_print(const struct analysis *analysis, FILE *out)
{
	struct lines_block *lines = lines_block_new(analysis);
	html_page_begin(out);
	html_page_add_block("profile", profile_block_make(analysis, lines), out);
	code_blocks_add(analysis->summary, lines, out);
	html_page_add_block("lines", lines_block_finish(lines), out);
	html_page_add_block("jobs", jobs_block_make(analysis->summary), out);
	html_page_end("report.js", out);
}
