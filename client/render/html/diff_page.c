/* --format html for a diff. The page has no filters, so it gets the figures as the text report words them, and numbers
 * only for what it draws. diff/model.js has the types of the blocks. */

#include "client/analysis/diff/merged_tree.h"
#include "client/render/diff/diff_formats.h"
#include "client/render/diff/diff_tables.h"
#include "client/render/diff/units.h"
#include "client/render/diff/verdict.h"
#include "client/render/html/columns.h"
#include "client/render/html/diff_listing_block.h"
#include "client/render/html/html_page.h"
#include "common/text.h"

/* A table sums up its rows past these, unless --top asks for more. */
#define TABLE_ROWS 1000
/* Aligning a large method can take a good part of a second. */
#define MAX_LISTINGS 20

static const char *const tone_names[] = {
	[VERDICT_UNKNOWN] = "unknown",
	[VERDICT_SAME] = "same",
	[VERDICT_FASTER] = "less",
	[VERDICT_SLOWER] = "more",
};

struct writer {
	const struct diff *diff;
	struct short_names *short_names;
	struct map name_numbers; /* the address of a name -> 1 + its row in `names` */
	json_t *names;
};

/* Commands, paths and what quotes them need not be UTF-8. */
static json_t *json_text(const char *text)
{
	_cleanup_free_ char *safe = text_sanitize(text ?: "");
	return json_string(safe);
}

static json_t *json_amount(const struct cost *cost, double value)
{
	_cleanup_free_ char *text = units_amount(value, cost->is_time);
	return json_string(text);
}

/* Jansson has no value for an infinity. */
static json_t *json_number(double value)
{
	return json_real(value) ?: json_integer(0);
}

/* A row of the table of names, or -1 for NULL. */
static json_t *number_of_name(struct writer *writer, const char *name)
{
	if (name && !map_get(&writer->name_numbers, (uintptr_t)name, 0)) {
		json_array_append_new(writer->names, json_pack("{ss ss}", "whole", name, "short",
							       short_names_get(writer->short_names, name)));
		map_put(&writer->name_numbers, (uintptr_t)name, 0, json_array_size(writer->names));
	}
	return json_integer((json_int_t)map_get(&writer->name_numbers, (uintptr_t)name, 0) - 1);
}

static json_t *describe_verdict(const struct diff *diff)
{
	_cleanup_(verdict_text_clear) struct verdict_text verdict = verdict_text_make(diff);
	return json_pack("{ss ss ss so so sb so}", "headline", verdict.headline, "finding", verdict.finding, "tone",
			 tone_names[verdict.tone], "advice", json_text(diff->cost.why_unknown ?: verdict.advice),
			 "gate", json_text(verdict.gate), "failsGate",
			 diff->has_gate && ratio_exceeds(&diff->cost.total, diff->allowed), "allowedRatio",
			 json_number(diff->has_gate ? 1 + diff->allowed : 0));
}

static json_t *describe_side(const struct diff *diff, int side)
{
	json_t *runs = json_array();
	vec_foreach(run, &diff->runs[side])
		json_array_append_new(runs,
				      json_pack("{so so so sb}", "name", json_text(run->name), "cost",
						json_number(run->cost), "costText", json_amount(&diff->cost, run->cost),
						"isDisturbed", run->is_disturbed));
	_cleanup_free_ char *size = diff_side_size(diff, side);
	return json_pack("{ss so ss so so}", "name", diff_side_names[side], "label", json_text(diff->labels[side]),
			 "size", size, "mean", json_number(diff->cost.total.values[side]), "runs", runs);
}

static json_t *describe_warnings(const struct diff *diff)
{
	json_t *list = json_array();
	vec_foreach(warning, &diff->warnings)
		json_array_append_new(list, json_pack("{ss so}", "side", "", "message", json_text(warning->message)));
	for (int side = 0; side < 2; side++) {
		vec_foreach(warning, &diff->side_warnings[side]) {
			const char *whose = diff_warning_side(diff, side, warning);
			if (whose)
				json_array_append_new(list, json_pack("{ss so}", "side", whose, "message",
								      json_text(warning->message)));
		}
	}
	return list;
}

static json_t *describe_figures(const struct diff_row *row)
{
	json_t *object = json_pack("{ss ss}", "word", row->word, "tone", tone_names[row->tone]);
	json_t *figures = column_new(object, "figures");
	for (size_t i = 0; i < MAX_FIGURES; i++)
		column_add_text(figures, row->figures[i] ?: "");
	return object;
}

static json_t *describe_total(struct writer *writer, const struct diff_row *row)
{
	const struct ratio *ratio = row->ratio;
	json_t *object = describe_figures(row);
	json_object_update_new(object,
			       json_pack("{ss ss so so so}", "name", row->name, "tone",
					 tone_names[ratio->has_interval ? ratio_verdict(ratio) : VERDICT_UNKNOWN],
					 "ratio", json_number(ratio->ratio), "low",
					 json_number(ratio->has_interval ? ratio->low : ratio->ratio), "high",
					 json_number(ratio->has_interval ? ratio->high : ratio->ratio)));
	return object;
}

static json_t *describe_change(struct writer *writer, const struct diff_row *row)
{
	const struct change *change = row->change;
	json_t *object = describe_figures(row);
	json_object_set_new(object, "name", number_of_name(writer, change ? change->name : NULL));
	if (!change) {
		json_object_set_new(object, "rest", json_string(row->name));
		return object;
	}
	const double *sizes = writer->diff->cost.basis == COST_UNKNOWN ? change->shares : change->costs;
	json_object_update_new(object,
			       json_pack("{s[oo] ss* sb}", "sizes", json_number(sizes[0]), json_number(sizes[1]),
					 "place", change->place, "isMethod", change->key != 0));
	if (row->note)
		json_object_set_new(object, "note",
				    json_sprintf("%s %s%s", row->note, row->note_method, row->note_end));
	return object;
}

static json_t *describe_table(struct writer *writer, const struct diff_table *table,
			      json_t *(*describe_row)(struct writer *, const struct diff_row *))
{
	json_t *object = json_pack("{ss}", "title", table->title);
	json_t *headers = column_new(object, "headers"), *rows = column_new(object, "rows");
	for (size_t i = 0; i < MAX_FIGURES && table->headers[i]; i++)
		column_add_text(headers, table->headers[i]);
	vec_foreach(row, &table->rows)
		json_array_append_new(rows, describe_row(writer, row));
	return object;
}

static void add_tables(struct writer *writer, size_t top, json_t *block)
{
	static const char *const keys[TABLE_COUNT] = { "totals", "methods", "sources", "ownLines", "lines" };
	struct diff_table tables[TABLE_COUNT];
	diff_tables_make_all(writer->diff, writer->short_names, MAX(top, TABLE_ROWS), tables);
	for (size_t kind = 0; kind < TABLE_COUNT; kind++)
		json_object_set_new(
			block, keys[kind],
			describe_table(writer, &tables[kind], kind == TABLE_TOTALS ? describe_total : describe_change));
	diff_tables_clear(tables);
}

static json_t *describe_frame(struct writer *writer, const struct merged_node *node, const struct change *total)
{
	_cleanup_(diff_row_clear) struct diff_row row = diff_row_of(&writer->diff->cost, total);
	const double *sizes = writer->diff->cost.basis == COST_UNKNOWN ? total->shares : total->costs;
	json_t *object = describe_figures(&row);
	json_object_update_new(object, json_pack("{so so s[oo] s[bb] sb}", "name", number_of_name(writer, total->name),
						 "parent", json_count(node->parent), "sizes", json_number(sizes[0]),
						 json_number(sizes[1]), "isInlined",
						 total->name && total->samples[0] && !node->is_ever_called[0],
						 total->name && total->samples[1] && !node->is_ever_called[1],
						 "isApproximate", node->is_approximate));
	return object;
}

static json_t *describe_tree(struct writer *writer)
{
	_cleanup_(merged_tree_clear) struct merged_tree tree;
	merged_tree_make(writer->diff, &tree);
	json_t *block = json_pack("{sb sf}", "isIncomplete", tree.is_incomplete, "leastPart", MERGED_TREE_LEAST_PART);
	json_t *frames = column_new(block, "frames");
	for (size_t i = 0; i < tree.nodes.count; i++)
		json_array_append_new(frames, describe_frame(writer, &tree.nodes.items[i], &tree.totals.items[i]));
	return block;
}

/* Returns the names of the methods that got one. */
static json_t *add_listings(struct writer *writer, FILE *out)
{
	const struct diff *diff = writer->diff;
	json_t *listed = json_array();
	for (size_t i = 0; i < MIN(diff->listables.count, MAX_LISTINGS); i++) {
		const struct diff_listable *method = &diff->listables.items[i];
		_cleanup_(alignment_freep) struct alignment *made =
			method->name == diff->shown_name ? NULL : diff_align(diff, method);
		struct aligned_words words = { made ?: diff->alignment, diff_cost_writer(diff), writer->short_names };
		_cleanup_free_ char *name = xasprintf("listing-%zu", i);
		html_page_add_block(name, diff_listing_block_make(&words), out);
		json_array_append_new(listed, number_of_name(writer, method->name));
	}
	return listed;
}

void diff_html_print(const struct page *page, const struct diff *diff)
{
	struct writer writer = { diff, page->names, .names = json_array() };
	const struct cost *cost = &diff->cost;
	bool has_stacks = merged_tree_has_stacks(diff);
	json_t *block =
		json_pack("{so so s[oo] so ss sb sb}", "names", writer.names, "verdict", describe_verdict(diff),
			  "sides", describe_side(diff, 0), describe_side(diff, 1), "warnings", describe_warnings(diff),
			  "basis", cost->basis == COST_UNKNOWN ? "" : verdict_basis(cost), "isDiffuse",
			  diff_is_diffuse(diff), "hasStacks", has_stacks);
	html_page_begin(page->out);
	add_tables(&writer, page->summary->view->top, block);
	json_object_update_new(block, json_pack("{so so so si sb}", "listed", add_listings(&writer, page->out), "shown",
						number_of_name(&writer, diff->shown_name), "listableCount",
						json_count(diff->listables.count), "maxListings", MAX_LISTINGS,
						"hasMethodPattern", page->summary->view->method_pattern != NULL));
	if (has_stacks)
		html_page_add_block("tree", describe_tree(&writer), page->out);
	map_clear(&writer.name_numbers);
	/* It comes last, since it holds the names that the other blocks have added. */
	html_page_add_block("diff", block, page->out);
	html_page_end("diff.js", page->out);
}
