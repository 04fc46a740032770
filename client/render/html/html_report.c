/* --format html for one profile. The page gets the selected counts and not their sums, because it adds them up again
 * when the reader filters. */

#include "client/render/html/code_blocks.h"
#include "client/render/html/html_page.h"
#include "client/render/html/jobs_block.h"
#include "client/render/html/profile_block.h"
#include "client/render/render.h"

void html_report_print(const struct analysis *analysis, FILE *out)
{
	json_t *blocks = json_object();
	struct lines_block *lines = lines_block_new(analysis);
	json_object_set_new(blocks, "profile", profile_block_make(analysis, lines));
	code_blocks_add(analysis->summary, lines, blocks);
	json_object_set_new(blocks, "lines", lines_block_finish(lines));
	json_object_set_new(blocks, "jobs", jobs_block_make(analysis->summary));
	html_page_print(blocks, "report.js", out);
}
