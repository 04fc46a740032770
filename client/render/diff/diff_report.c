/* The output of "diff", as text, Markdown or JSON: the changes of methods and lines, and one method's listings side by
 * side. */

#include "client/analysis/code/listing.h"
#include "client/render/json.h"
#include "client/render/render.h"
#include "client/render/text_fit.h"
#include "client/render/text_page.h"

/* Of the indent and share before the first instruction of a row, and the bar and share before the second. */
#define ROW_MARGINS_WIDTH 25

static const char *const side_names[] = { "before", "after" };

static json_t *describe_changes(const change_vec *changes)
{
	json_t *list = json_array();
	vec_foreach(change, changes)
		json_array_append_new(list,
				      json_pack("{ss ss* s[oo] s[ff] s[ff] sf sb}", "method", change->name, "line",
						change->place, "samples", json_count(change->samples[0]),
						json_count(change->samples[1]), "percent", 100 * change->shares[0],
						100 * change->shares[1], "cpu_ns", change->cpu_ns[0], change->cpu_ns[1],
						"change", change_points(change), "noise", change->is_share_noise));
	return list;
}

static json_t *describe_side(const struct summary *summary)
{
	return json_trial(summary->profile->trial, summary->to_ns - summary->from_ns,
			  summary->profile->trial->delay_ns + summary->from_ns);
}

static json_t *describe_warnings(const struct diff *diff)
{
	json_t *list = json_array();
	for (int side = 0; side < 2; side++) {
		vec_foreach(warning, &diff->sides[side]->warnings) {
			if (!warning_applies(warning, OUTPUT_DIFF))
				continue;
			json_t *object = json_warning(warning);
			json_object_set_new(object, "side", json_string(side_names[side]));
			json_array_append_new(list, object);
		}
	}
	return list;
}

/* Prints a target's text as a Markdown code span. Only ` could end the span and only | its table cell, so these two are
 * escaped. */
static void print_markdown_name(const char *text, FILE *out)
{
	fputc('`', out);
	for (; *text; text++) {
		if (*text == '`' || *text == '|')
			fprintf(out, "\\x%02x", *text);
		else
			fputc(*text, out);
	}
	fputc('`', out);
}

static void print_change(const struct page *page, const struct change *change, bool is_markdown)
{
	const char *method = short_names_get(page->names, change->name);
	_cleanup_free_ char *name = change->place ? xasprintf("%s (%s)", method, change->place) : xstrdup(method);
	double before = 100 * change->shares[0], after = 100 * change->shares[1],
	       cpu_ms = (change->cpu_ns[1] - change->cpu_ns[0]) / NS_PER_MS;
	const char *verdict = change->is_noise ? "noise" : after > before ? "hotter" : "colder";
	if (is_markdown) {
		fprintf(page->out, "| %.2f%% | %.2f%% | %+.2f | %+.1f | %s | ", before, after, change_points(change),
			cpu_ms, verdict);
		print_markdown_name(name, page->out);
		fputs(" |\n", page->out);
		return;
	}
	page_style(page, change->is_noise ? STYLE_DIM : after > before ? "31" : "32");
	int used = fprintf(page->out, "%7.2f%% %7.2f%% %+8.2f %+10.1f  %-6s  ", before, after, change_points(change),
			   cpu_ms, verdict);
	_cleanup_free_ char *fitted = text_fit(name, page_room(page, (size_t)MAX(used, 0)));
	fputs(fitted, page->out);
	page_style(page, NULL);
	fputc('\n', page->out);
}

static void print_changes(const struct page *page, const char *title, const change_vec *changes, bool is_markdown)
{
	if (changes->count == 0)
		return;
	if (is_markdown) {
		fprintf(page->out,
			"| Before | After | Points | CPU ms | | %s |\n| --: | --: | --: | --: | --- | --- |\n", title);
	} else {
		page_heading(page, "%s", title);
		fputs("  before    after   points     CPU ms\n", page->out);
	}
	for (size_t i = 0; i < MIN(changes->count, page->summary->view->top); i++)
		print_change(page, &changes->items[i], is_markdown);
	fputc('\n', page->out);
}

/* Prints a share and an instruction, padded to `width`; or blanks, past the end of the listing. */
static void print_cell(const struct summary *summary, const struct listing *listing, size_t row, size_t width,
		       FILE *out)
{
	const struct instruction *instruction =
		row < listing->instructions.count ? &listing->instructions.items[row] : NULL;
	char share[16] = "";
	if (instruction && instruction->totals)
		snprintf(share, sizeof(share), "%.2f%%",
			 100 * totals_share(instruction->totals, &summary->total, summary->main_event));
	fprintf(out, "%7s  %-*s", share, (int)width, instruction ? instruction->text : "");
}

static void print_side_by_side(const struct diff *diff, const struct listing listings[2], size_t width, FILE *out)
{
	fprintf(out, "    %-*s | after\n", (int)(width + strlen("100.00%  ")), "before");
	for (size_t row = 0; row < MAX(listings[0].instructions.count, listings[1].instructions.count); row++) {
		fputs("    ", out);
		print_cell(diff->sides[0]->summary, &listings[0], row, width, out);
		fputs(" | ", out);
		print_cell(diff->sides[1]->summary, &listings[1], row, 0, out);
		fputc('\n', out);
	}
}

static void print_in_turn(const struct diff *diff, const struct listing listings[2], FILE *out)
{
	for (int side = 0; side < 2; side++) {
		fprintf(out, "    %s\n", side_names[side]);
		for (size_t row = 0; row < listings[side].instructions.count; row++) {
			fputs("    ", out);
			print_cell(diff->sides[side]->summary, &listings[side], row, 0, out);
			fputc('\n', out);
		}
	}
}

/* Each line is indented by four spaces, which makes the listings a code block in Markdown. */
static void print_listings(const struct page *page, const struct diff *diff)
{
	struct listing listings[2];
	size_t widths[2] = { 0 };
	for (int side = 0; side < 2; side++) {
		listing_make(diff->sides[side]->summary, diff->shown[side], &listings[side]);
		vec_foreach(instruction, &listings[side].instructions)
			widths[side] = MAX(widths[side], strlen(instruction->text));
	}
	if (ROW_MARGINS_WIDTH + widths[0] + widths[1] <= page->summary->view->width)
		print_side_by_side(diff, listings, widths[0], page->out);
	else
		print_in_turn(diff, listings, page->out);
	listing_clear(&listings[0]);
	listing_clear(&listings[1]);
}

/* A warning can hold a target's paths, so in Markdown it is a code span, where no markup takes effect. */
static void print_warnings(const struct page *page, const struct diff *diff, bool is_markdown)
{
	for (int side = 0; side < 2; side++) {
		vec_foreach(warning, &diff->sides[side]->warnings) {
			if (!warning_applies(warning, OUTPUT_DIFF))
				continue;
			if (is_markdown) {
				fprintf(page->out, "\n**Warning** (%s): ", side_names[side]);
				print_markdown_name(warning->message, page->out);
				fputc('\n', page->out);
			} else {
				page_warning(page, "(%s) %s", side_names[side], warning->message);
			}
		}
	}
}

static void print_shown_method(const struct page *page, const struct diff *diff, bool is_markdown)
{
	const char *name = short_names_get(page->names, diff->shown_name);
	if (is_markdown) {
		fputs("The hottest region of ", page->out);
		print_markdown_name(name, page->out);
		fputs(":\n\n", page->out);
	} else {
		page_heading(page, "Hottest Region of %s", name);
	}
	print_listings(page, diff);
}

void diff_report_print(const struct diff *diff, FILE *out)
{
	const struct summary *before = diff->sides[0]->summary;
	_cleanup_(short_names_freep) struct short_names *names = short_names_new(before->profile, before->view);
	struct page page = { out, before, NULL, diff->sides[0], names };
	bool is_markdown = page.summary->view->format == FORMAT_MARKDOWN;
	if (page.summary->view->format == FORMAT_JSON) {
		json_print(json_pack("{si so so so so so}", "format", JSON_FORMAT_VERSION, "before",
				     describe_side(diff->sides[0]->summary), "after",
				     describe_side(diff->sides[1]->summary), "methods",
				     describe_changes(&diff->methods), "lines", describe_changes(&diff->lines),
				     "warnings", describe_warnings(diff)),
			   out);
		return;
	}
	short_names_add_profile(names, diff->sides[1]->summary->profile);
	size_t changed = vec_partition_point(&diff->methods, !it->is_noise);
	page_paragraph(&page, 0,
		       "%" PRIu64 " samples before and %" PRIu64
		       " after. Methods that changed by more than sampling explains: %zu.",
		       summary_samples(diff->sides[0]->summary), summary_samples(diff->sides[1]->summary), changed);
	fputc('\n', out);
	print_changes(&page, "Methods", &diff->methods, is_markdown);
	print_changes(&page, "Lines", &diff->lines, is_markdown);
	if (diff->shown_name)
		print_shown_method(&page, diff, is_markdown);
	print_warnings(&page, diff, is_markdown);
}
