/* The output of "diff", as text, Markdown or JSON: the changes of methods and lines, and one method's listings side by
 * side. */

#include "client/analysis/code/listing.h"
#include "client/render/json.h"
#include "client/render/render.h"
#include "client/render/text_page.h"

#define COLUMN_WIDTH 48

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
						"change", change_points(change), "noise", change->is_noise));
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
	_cleanup_free_ char *name =
		change->place ? xasprintf("%s (%s)", change->name, change->place) : xstrdup(change->name);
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
	fprintf(page->out, "%7.2f%% %7.2f%% %+8.2f %+10.1f  %-6s  %s", before, after, change_points(change), cpu_ms,
		verdict, name);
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

/* Each line is indented by four spaces, which makes the listings a code block in Markdown. */
static void print_side_by_side(const struct diff *diff, FILE *out)
{
	struct listing listings[2];
	for (int side = 0; side < 2; side++)
		listing_make(diff->sides[side]->summary, diff->shown[side], &listings[side]);
	fprintf(out, "    %-*s | after\n", COLUMN_WIDTH + 9, "before");
	for (size_t row = 0; row < MAX(listings[0].instructions.count, listings[1].instructions.count); row++) {
		for (int side = 0; side < 2; side++) {
			const struct instruction *instruction = row < listings[side].instructions.count
									? &listings[side].instructions.items[row]
									: NULL;
			const struct summary *summary = diff->sides[side]->summary;
			char share[16] = "";
			if (instruction && instruction->totals)
				snprintf(share, sizeof(share), "%.2f%%",
					 100 * totals_share(instruction->totals, &summary->total, summary->main_event));
			fprintf(out, "%s%7s  %-*s", side ? " | " : "    ", share, side ? 0 : COLUMN_WIDTH,
				instruction ? instruction->text : "");
		}
		fputc('\n', out);
	}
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
	if (is_markdown) {
		fputs("The hottest region of ", page->out);
		print_markdown_name(diff->shown_name, page->out);
		fputs(":\n\n", page->out);
	} else {
		page_heading(page, "Hottest Region of %s", diff->shown_name);
	}
	print_side_by_side(diff, page->out);
}

void diff_report_print(const struct diff *diff, FILE *out)
{
	struct page page = { out, diff->sides[0]->summary };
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
	size_t changed = vec_partition_point(&diff->methods, !it->is_noise);
	fprintf(out,
		"%" PRIu64 " samples before and %" PRIu64
		" after. Methods that changed by more than sampling explains: %zu.\n\n",
		summary_samples(diff->sides[0]->summary), summary_samples(diff->sides[1]->summary), changed);
	print_changes(&page, "Methods", &diff->methods, is_markdown);
	print_changes(&page, "Lines", &diff->lines, is_markdown);
	if (diff->shown_name)
		print_shown_method(&page, diff, is_markdown);
	print_warnings(&page, diff, is_markdown);
}
