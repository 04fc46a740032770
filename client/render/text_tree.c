/* --show tree: the call tree from the roots or, with --method, the callers and callees of each method that matches. */

#include "client/analysis/method_tree.h"
#include "client/render/sections.h"
#include "client/render/text_fit.h"

#define LEVEL_WIDTH 2
#define LEAST_LEVELS 4      /* of indentation, however narrow the terminal */
#define LEAST_NAME_WIDTH 16 /* a row with less room for its name goes without marks */

/* Which of the lines that explain the trees are needed. */
struct legend {
	bool has_folded, has_chains, has_hidden_levels, has_approximate, is_incomplete;
};

struct printer {
	const struct page *page;
	size_t event;
	struct legend *legend;
};

/* How the rows of one tree are indented. */
struct layout {
	bool has_self, has_folded; /* which columns there are */
	size_t counts_width, max_levels;
	bool joins_chains; /* an only child stays in its parent's column, since the tree is too deep for a level each */
	u32_vec levels;    /* for each depth on the path to the current row, its indentation */
	VEC(bool) is_open; /* for each level, whether a later row branches off there */
};

static void print_count(const struct printer *printer, struct call_weight count, bool is_heat)
{
	struct totals totals = { 0 };
	totals.samples[printer->event] = count.samples;
	totals.weight[printer->event] = count.weight;
	page_count(printer->page, &totals, printer->event, is_heat);
}

/* Prints the lines that lead to a row, and returns their width. */
static size_t print_branches(const struct printer *printer, struct layout *layout, const struct method_row *row)
{
	bool is_joined = layout->joins_chains && row->is_first && row->is_last;
	bool is_branch = row->depth > 0 && !is_joined;
	uint32_t levels = row->depth > 0 ? *vec_at(&layout->levels, row->depth - 1) + is_branch : 0;
	*vec_at(&layout->levels, row->depth) = levels;
	if (is_branch)
		*vec_at(&layout->is_open, levels - 1) = !row->is_last;

	/* Levels are hidden several at a time, so that neighbouring rows still line up. */
	FILE *out = printer->page->out;
	size_t step = layout->max_levels / 2, hidden = 0, width = 0;
	page_style(printer->page, STYLE_DIM);
	if (levels > layout->max_levels) {
		hidden = ALIGN_UP(levels - layout->max_levels + 2, step);
		char number[24];
		width = (size_t)snprintf(number, sizeof(number), "+%-3zu", hidden);
		fputs(number, out);
		printer->legend->has_hidden_levels = true;
	}
	for (size_t level = hidden; level < levels; level++, width += LEVEL_WIDTH) {
		if (is_branch && level == levels - 1)
			fputs(row->is_last ? "└ " : "├ ", out);
		else
			fputs(layout->is_open.items[level] ? "│ " : "  ", out);
	}
	page_style(printer->page, NULL);
	return width;
}

static const char *marks_of(const struct method_node *node)
{
	if (!node->is_ever_inlined)
		return node->is_recursive ? "  [recursive]" : "";
	if (node->is_ever_called)
		return node->is_recursive ? "  [partly inlined, recursive]" : "  [partly inlined]";
	return node->is_recursive ? "  [inlined, recursive]" : "  [inlined]";
}

static void print_row(const struct printer *printer, struct layout *layout, const struct method_row *row, bool is_all)
{
	const struct page *page = printer->page;
	print_count(printer, row->node->total, false);
	if (layout->has_self)
		print_count(printer, row->node->self, true);
	print_count(printer, row->pruned, false);
	if (layout->has_folded)
		print_count(printer, row->folded, false);
	fputs("  ", page->out);
	size_t indent = print_branches(printer, layout, row);
	size_t room = page_room(page, layout->counts_width + indent);

	const char *marks = marks_of(row->node);
	if (room < strlen(marks) + LEAST_NAME_WIDTH)
		marks = "";
	const char *name = is_all ? "<all>" : page_method(page, row->node->method);
	const char *doubt = row->node->is_approximate ? "~" : "";
	printer->legend->has_approximate |= row->node->is_approximate;
	_cleanup_free_ char *fitted = text_fit(name, room - strlen(marks) - strlen(doubt));
	fprintf(page->out, "%s%s", doubt, fitted);
	page_style(page, STYLE_DIM);
	fputs(marks, page->out);
	page_style(page, NULL);
	fputc('\n', page->out);
}

static void print_tree(const struct printer *printer, const struct method_tree *tree, uint32_t top, bool has_self)
{
	const struct view *view = printer->page->summary->view;
	_cleanup_vec_ method_row_vec rows = { 0 };
	method_tree_prune(tree, top, view->hot_threshold, top == 0 ? 1 : view->top, &rows);

	struct layout layout = { has_self };
	vec_foreach(row, &rows)
		layout.has_folded |= row->folded.samples > 0;
	layout.counts_width = (2 + has_self + layout.has_folded) * page_count_width(printer->page) + strlen("  ");
	size_t room = MAX(view->width, layout.counts_width) - layout.counts_width;
	layout.max_levels = MAX(room * 2 / 5 / LEVEL_WIDTH, LEAST_LEVELS);
	vec_foreach(row, &rows)
		layout.joins_chains |= row->depth > layout.max_levels;
	printer->legend->has_folded |= layout.has_folded;
	printer->legend->has_chains |= layout.joins_chains;
	printer->legend->is_incomplete |= tree->is_incomplete;

	int width = (int)page_count_width(printer->page);
	fprintf(printer->page->out, "%*s%*s%*s%*s\n", width, "total", has_self ? width : 0, has_self ? "self" : "",
		width, "pruned", layout.has_folded ? width : 0, layout.has_folded ? "folded" : "");
	vec_foreach(row, &rows)
		print_row(printer, &layout, row, row->node == tree->nodes.items);
	page_rule(printer->page);
	vec_free(&layout.levels);
	vec_free(&layout.is_open);
}

static void print_heading(const struct printer *printer, const char *title, const char *name)
{
	const struct profile *profile = printer->page->summary->profile;
	bool has_several = profile->event_count > 1;
	page_heading(printer->page, "%s%s%s%s", title, name, has_several ? ", " : "",
		     has_several ? profile->trial->events[printer->event] : "");
}

static void print_from_roots(const struct printer *printer)
{
	_cleanup_(method_tree_clear) struct method_tree tree = { 0 };
	method_tree_from_roots(&printer->page->analysis->call_tree, printer->event, &tree);
	print_heading(printer, "Call Tree", "");
	print_tree(printer, &tree, 0, true);
}

static void print_around(const struct printer *printer, uint32_t method)
{
	const struct call_tree *calls = &printer->page->analysis->call_tree;
	_cleanup_(method_tree_clear) struct method_tree callers = { 0 }, callees = { 0 };
	method_tree_of_callers(calls, printer->event, method, &callers);
	method_tree_of_callees(calls, printer->event, method, &callees);
	if (callers.nodes.count == 1)
		return;
	print_heading(printer, "Callers of ", page_method(printer->page, method));
	print_tree(printer, &callers, callers.nodes.items[0].first_child, false);
	print_heading(printer, "Callees of ", page_method(printer->page, method));
	print_tree(printer, &callees, callees.nodes.items[0].first_child, true);
	fputc('\n', printer->page->out);
}

static void print_legend(const struct page *page, const struct legend *legend)
{
	const struct view *view = page->summary->view;
	page_paragraph(page, 0, "Pruned: calls of at most %.2f%% %s(--hot-threshold).", 100 * view->hot_threshold,
		       view->method_pattern ? "of the method's total " : "");
	if (legend->has_folded)
		page_paragraph(page, 0, "Folded: what went on into a recursive row above, and is broken down there.");
	if (legend->has_chains)
		page_paragraph(page, 0, "A name with no branch before it continues the row above.");
	if (legend->has_hidden_levels)
		page_paragraph(page, 0, "+N stands for N levels of indentation.");
	if (legend->has_approximate)
		page_paragraph(page, 0,
			       "~ marks approximate inlining: some of the time may be its caller's, or the reverse.");
	if (legend->is_incomplete)
		page_warning(page,
			     "A tree has at most %u nodes, so more was pruned. Narrow it with --thread or --from.",
			     MAX_METHOD_NODES);
}

void text_tree_print(const struct page *page)
{
	const struct summary *summary = page->summary;
	const struct view *view = summary->view;
	if (!summary->profile->has_stacks) {
		page_warning(page, "The profile has no stacks, so it has no call tree. Record with --stacks.");
		return;
	}
	_cleanup_vec_ u32_vec methods = { 0 };
	if (view->method_pattern) {
		_cleanup_(totals_table_clear) struct totals_table totals = { 0 };
		call_tree_method_totals(&page->analysis->call_tree, &totals);
		method_tree_find_methods(summary, &totals, page->names, &methods);
	}
	if (view->method_pattern && methods.count == 0) {
		page_warning(page,
			     "No method in any stack matches --method. Give part of a name, or a pattern with *.");
		return;
	}

	struct legend legend = { 0 };
	for (size_t event = 0; event < summary->profile->event_count; event++) {
		struct printer printer = { page, event, &legend };
		if (!view->method_pattern && summary->total.samples[event] > 0)
			print_from_roots(&printer);
		for (size_t i = 0; i < MIN(methods.count, view->top); i++)
			print_around(&printer, methods.items[i]);
	}
	if (methods.count > view->top)
		fprintf(page->out, "%" PRIu64 " colder methods match too (--top).\n", methods.count - view->top);
	print_legend(page, &legend);
	fputc('\n', page->out);
}
