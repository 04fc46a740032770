/* The text report's tables by method and line. A row is marked ~ if any of its samples is approximate. */

#include "client/analysis/inlining/line_totals.h"
#include "client/analysis/start_up.h"
#include "client/render/code/code_sections.h"
#include "client/render/text_table.h"
#include "common/script_names.h"

struct method_rows {
	const struct totals_table *table;
	const bool *is_approximate; /* for each method */
};

static struct text_row total_row(const struct page *page, const void *context, size_t index)
{
	const struct method_rows *rows = context;
	const struct totals_row *row = &rows->table->rows.items[index];
	const char *doubt = rows->is_approximate[row->key[0]] ? "~" : "";
	return (struct text_row){ &row->totals, NULL, xasprintf("%s%s", doubt, page_method(page, row->key[0])) };
}

void text_method_totals_print(const struct page *page)
{
	const struct call_tree *tree = &page->analysis->call_tree;
	if (!page->summary->profile->has_stacks || tree->sampled_nodes.count == 0)
		return;
	_cleanup_free_ bool *is_start_up = start_up_find(tree);
	_cleanup_free_ bool *is_approximate = call_tree_approximate_methods(tree);
	_cleanup_(totals_table_clear) struct totals_table totals = { 0 };
	call_tree_method_totals_without(tree, is_start_up, &totals);
	struct method_rows rows = { &totals, is_approximate };
	struct text_table table = { "Total by Method (self plus callees)", "methods", totals.rows.count, total_row,
				    &rows };
	text_table_print(page, &table, &page->summary->total);
}

static struct text_row inlined_row(const struct page *page, const void *rows, size_t index)
{
	const struct joined_row *row = (const struct joined_row *)rows + index;
	return (struct text_row){ &row->totals, NULL,
				  xasprintf("%s%s", row->is_approximate ? "~" : "",
					    page_method(page, row->key.ids[0])) };
}

static struct text_row line_row(const struct page *page, const void *rows, size_t index)
{
	const struct joined_row *row = (const struct joined_row *)rows + index;
	char *place = xasprintf("%s%s:%u", row->is_approximate ? "~" : "",
				base_name(profile_string(page->summary->profile, row->key.ids[1])), row->key.ids[2]);
	return (struct text_row){ &row->totals, place, xstrdup(page_method(page, row->key.ids[0])) };
}

static void print_joined(const struct page *page, struct text_table table, const struct joined_table *joined)
{
	table.rows = joined->hottest.items;
	table.row_count = joined->row_count;
	table.remainder = "<no line>";
	text_table_print(page, &table, &joined->sum);
}

void text_line_totals_print(const struct page *page)
{
	_cleanup_(hottest_lines_clear) struct hottest_lines hottest;
	line_totals_find_hottest(page->summary, &hottest);
	if (hottest.has_inlining)
		print_joined(page,
			     (struct text_table){ "Hottest Methods (innermost inlined)", "warm methods",
						  .row = inlined_row },
			     &hottest.methods);
	if (hottest.lines.row_count > 0)
		print_joined(page, (struct text_table){ "Hottest Lines", "warm lines", .row = line_row },
			     &hottest.lines);
}

static struct text_row bytecode_row(const struct page *page, const void *rows, size_t index)
{
	const struct profile *profile = page->summary->profile;
	const struct totals_row *row = (const struct totals_row *)rows + index;
	struct profile_frame frame = profile_frame(profile, row->key[0]);
	char *place = xasprintf("%s:%u", base_name(profile_string(profile, frame.file)), frame.line);
	if (frame.bytecode_index < 0) {
		uint32_t column = script_column_decode(frame.bytecode_index);
		const char *name = page_method(page, frame.method);
		return (struct text_row){ &row->totals, place,
					  column ? xasprintf("%s, column %u", name, column) : xstrdup(name) };
	}
	char *text = xasprintf("%s @%d%s%s", page_method(page, frame.method), frame.bytecode_index,
			       frame.operation ? " *" : "", profile_string(profile, frame.operation));
	return (struct text_row){ &row->totals, place, text };
}

void text_interpreted_method_print(const struct page *page, uint32_t method)
{
	_cleanup_(totals_table_clear) struct totals_table bytecodes = { 0 };
	line_totals_find_interpreted(page->summary, method, &bytecodes);
	if (bytecodes.rows.count == 0)
		return;
	struct text_table table = { "Interpreted Bytecodes", "bytecodes", .row = bytecode_row };
	if (profile_frame(page->summary->profile, bytecodes.rows.items[0].key[0]).bytecode_index < 0)
		table = (struct text_table){ "Interpreted Lines", "lines", .row = bytecode_row };
	text_table_print_totals(page, table, &bytecodes);
}

void text_interpreted_print(const struct page *page)
{
	if (page->summary->view->method_pattern)
		text_interpreted_method_print(page, ASKED_FOR_METHODS);
}
