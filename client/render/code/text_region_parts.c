/* What the text report prints after a region's listing: its callers, and its compilation's inline tree. */

#include "client/analysis/callers.h"
#include "client/analysis/frame_text.h"
#include "client/analysis/inlining/inline_tree.h"
#include "client/render/code/code_sections.h"
#include "common/string_table.h"

#define MAX_CALLERS 5
#define BYTES_WIDTH 7
#define LEVEL_WIDTH 2

/* Like callers_find(), but adds up the callers that read the same, such as two calls on one line, or one call in two
 * compilations. The hottest one's location stands for them. */
static void find_distinct_callers(const struct page *page, const struct region *region, struct totals_table *ret)
{
	_cleanup_(totals_table_clear) struct totals_table all = { 0 };
	_cleanup_(string_table_clear) struct string_table texts = { 0 };
	_cleanup_(map_clear) struct map hottest_by_text = { 0 };
	callers_find(page->summary, &page->analysis->call_tree, region, &all);
	vec_foreach(row, &all.rows) {
		_cleanup_free_ char *text = frame_text_at(page->summary->profile, page->names, row->key[0]);
		uint32_t id = string_table_add(&texts, text);
		const struct totals_row *hottest = map_get_pointer(&hottest_by_text, id, 0) ?: row;
		map_put_pointer(&hottest_by_text, id, 0, hottest);
		totals_add(totals_table_at(ret, hottest->key[0], row->key[1], 0), &row->totals);
	}
	totals_table_sort(ret);
}

void text_callers_print(const struct page *page, const struct region *region)
{
	_cleanup_(totals_table_clear) struct totals_table callers = { 0 };
	find_distinct_callers(page, region, &callers);
	for (size_t i = 0; i < MIN(callers.rows.count, MAX_CALLERS); i++) {
		const struct totals_row *row = &callers.rows.items[i];
		_cleanup_free_ char *text = frame_text_at(page->summary->profile, page->names, row->key[0]);
		page_counts(page, &row->totals, false);
		fputs("  called from ", page->out);
		page_line(page, page_counts_width(page) + strlen("  called from "), "%s%s", row->key[1] ? "~" : "",
			  text);
	}
	if (callers.rows.count > MAX_CALLERS) {
		page_counts(page, NULL, false);
		fprintf(page->out, "  <...other %zu callers...>\n", callers.rows.count - MAX_CALLERS);
	}
}

/* Prints the lines that lead to a row, and returns their width. `is_open` says for each depth whether a later row
 * branches off there. Indentation may take a third of the page, and "+N" stands for the levels beyond that. */
static size_t print_branches(const struct page *page, const struct inline_row *row, byte_vec *is_open)
{
	*vec_at(is_open, row->depth) = !row->is_last;
	size_t most = MAX(page->summary->view->width / 3 / LEVEL_WIDTH, 4), width = 0;
	size_t hidden = row->depth > most ? ALIGN_UP(row->depth - most + 2, most / 2) : 0;
	page_style(page, STYLE_DIM);
	if (hidden)
		width = (size_t)MAX(fprintf(page->out, "+%-3zu", hidden), 0);
	for (size_t depth = hidden + 1; depth <= row->depth; depth++, width += LEVEL_WIDTH) {
		if (depth == row->depth)
			fputs(row->is_last ? "└ " : "├ ", page->out);
		else
			fputs(is_open->items[depth] ? "│ " : "  ", page->out);
	}
	page_style(page, NULL);
	return width;
}

/* Where a row's method is called, and how many rows it stands for. The caller frees the result. */
static char *describe_call(const struct profile *profile, const struct inline_row *row, size_t folded)
{
	struct profile_frame call = profile_frame(profile, row->call);
	char line[24] = "", bytecode[24] = "", more[48] = "";
	if (call.line)
		snprintf(line, sizeof(line), "  line %u", call.line);
	if (call.bytecode_index >= 0)
		snprintf(bytecode, sizeof(bytecode), " @%d", call.bytecode_index);
	if (folded)
		snprintf(more, sizeof(more), "  (%zu more inlined)", folded);
	return xasprintf("%s%s%s", line, bytecode, more);
}

/* What is inlined in a call with no samples is left out, unless --method asks for it. */
static bool is_folded(const struct summary *summary, const struct inline_row *row)
{
	if (totals_compare(&row->total, &(struct totals){ 0 }) != 0)
		return false;
	for (size_t i = 1; i <= row->descendants; i++)
		if (summary_matches_method(summary, row[i].method))
			return false;
	return true;
}

void text_inline_tree_print(const struct page *page, const struct region *region)
{
	const struct profile *profile = page->summary->profile;
	const struct profile_code *code = profile_code(profile, region->code);
	_cleanup_vec_ inline_row_vec rows = { 0 };
	if (region->has_inline_tree)
		inline_tree_make(page->summary, region->code, &rows);
	if (rows.count <= 1)
		return;

	const char *detail = profile_string(profile, code->detail);
	page_heading(page, "Inline Tree of %s%s%s", page_method(page, code->method), detail[0] ? ", " : "", detail);
	int counts_width = (int)page_counts_width(page);
	fprintf(page->out, "%*s%*s%*s\n", counts_width, "total", counts_width, "self", BYTES_WIDTH, "bytes");
	_cleanup_vec_ byte_vec is_open = { 0 };
	for (size_t i = 0; i < rows.count; i++) {
		const struct inline_row *row = &rows.items[i];
		size_t folded = is_folded(page->summary, row) ? row->descendants : 0;
		page_counts(page, &row->total, false);
		page_counts(page, &row->self, true);
		fprintf(page->out, "%*u  ", BYTES_WIDTH, row->bytes);
		size_t used =
			2 * (size_t)counts_width + BYTES_WIDTH + strlen("  ") + print_branches(page, row, &is_open);
		_cleanup_free_ char *call = describe_call(profile, row, folded);
		page_line(page, used, "%s%s%s", code->has_approximate_lines ? "~" : "", page_method(page, row->method),
			  call);
		i += folded;
	}
	page_rule(page);
	fputc('\n', page->out);
}
