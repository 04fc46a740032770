#include "client/render/diff/aligned_listing.h"

#include "client/render/diff/markdown.h"
#include "client/render/text_fit.h"
#include "common/text.h"

/* A method of no more rows is shown whole, and no more differences than this are all shown, hot or not. */
#define FEW_ROWS 40
#define CONTEXT_ROWS 2
/* The part of a version's samples that makes an instruction hot. */
#define HOT_PART 0.01
/* These keep a listing to about half of a pull request's comment. */
#define MAX_MARKDOWN_ROWS 120
#define MARKDOWN_WIDTH 110
#define MAX_MARKDOWN_SENTENCE_BYTES 400

#define COST_WIDTH 9
#define INSTRUCTION_WIDTH 36
#define MIN_COMMENT_WIDTH 12

struct printer {
	const struct page *page;
	const struct alignment *alignment;
	struct aligned_words words;
	bool is_markdown;
	size_t width;
	int offset_digits;
	char *place; /* the last that a comment gave */
};

/* What is shown, from most to least. The first that fits is taken. */
enum detail {
	DETAIL_ALL,
	DETAIL_DIFFERENCES,
	DETAIL_LOOP,
	DETAIL_HOT, /* each step past it asks for twice the samples */
	DETAIL_LEAST = DETAIL_HOT + 7,
};

static bool is_wanted(const struct alignment *alignment, const struct aligned_row *row, enum detail detail)
{
	double least_part = HOT_PART * (1 << (MAX(detail, DETAIL_HOT) - DETAIL_HOT));
	for (int side = 0; side < 2; side++) {
		const struct version_instruction *item = row->sides[side];
		if (item && item->share > 0 && item->share >= least_part * alignment->versions[side].share)
			return true;
		if (item && item->is_in_loop && detail <= DETAIL_LOOP)
			return true;
	}
	return detail == DETAIL_ALL || (detail == DETAIL_DIFFERENCES && aligned_row_differs(row));
}

/* Whether to show each row. The caller frees the array. */
static bool *choose_rows(const struct printer *printer)
{
	const struct alignment *alignment = printer->alignment;
	const struct view *view = printer->page->summary->view;
	const size_t *counts = alignment->counts, count = alignment->rows.count;
	size_t limit = printer->is_markdown ? MIN(MAX_MARKDOWN_ROWS, view->too_big_lines) : view->too_big_lines;
	enum detail detail = DETAIL_LOOP;
	if (count <= FEW_ROWS || view->method_pattern)
		detail = DETAIL_ALL;
	else if (counts[ALIGNED_CHANGED] + counts[ALIGNED_ADDED] + counts[ALIGNED_REMOVED] <= FEW_ROWS)
		detail = DETAIL_DIFFERENCES;

	bool *is_shown = xcalloc(count + 1, sizeof(bool));
	for (size_t shown = SIZE_MAX; shown > limit && detail <= DETAIL_LEAST; detail++) {
		memset(is_shown, 0, count);
		shown = 0;
		for (size_t i = 0; i < count; i++) {
			if (!is_wanted(alignment, &alignment->rows.items[i], detail))
				continue;
			for (size_t near = i - MIN(i, CONTEXT_ROWS); near < MIN(i + CONTEXT_ROWS + 1, count); near++) {
				shown += !is_shown[near];
				is_shown[near] = true;
			}
		}
	}
	return is_shown;
}

/* What a line has before its offset. */
struct margin {
	char mark;
	double shares[2], costs[2];
};

static void margin_add(struct margin *margin, int side, const struct version_instruction *item)
{
	if (!item)
		return;
	margin->shares[side] += item->share;
	margin->costs[side] += item->cost;
}

/* Returns the columns taken. */
static size_t print_margin(const struct printer *printer, const struct margin *margin)
{
	size_t used = 1;
	fputc(margin->mark, printer->page->out);
	for (int side = 0; side < 2; side++) {
		_cleanup_free_ char *text =
			aligned_cost_text(&printer->words, margin->shares[side], margin->costs[side]);
		size_t width = text_width(text), blanks = 1 + COST_WIDTH - MIN(width, COST_WIDTH);
		fprintf(printer->page->out, "%*s%s", (int)blanks, "", text);
		used += blanks + width;
	}
	return used;
}

/* It ends in the later version's line, if that is a new one. */
static char *comment_text(struct printer *printer, const struct aligned_row *row, int side)
{
	_cleanup_free_ char *comment = aligned_comment_text(&printer->words, row, side, row->change == ALIGNED_SAME);
	_cleanup_free_ char *place = side == 1 ? aligned_place_text(&printer->words, row, side) : NULL;
	if (!place || streq(place, printer->place ?: ""))
		return xasprintf("%s%s", comment[0] ? "; " : "", comment);
	free(printer->place);
	printer->place = take_ptr(place);
	return xasprintf("%s%s%s; %s", comment[0] ? "; " : "", comment, comment[0] ? " " : "", printer->place);
}

/* In Markdown a line starts with a mark and figures, so no text of a target's can close the fence around it. */
static void print_line(struct printer *printer, const struct aligned_row *row, int side, const struct margin *margin)
{
	const struct page *page = printer->page;
	const struct profile_code *code = printer->alignment->versions[side].listing.code;
	const struct version_instruction *item = row->sides[side];
	bool has_style = !printer->is_markdown && aligned_row_differs(row);
	_cleanup_free_ char *whole = aligned_instruction_text(&printer->words, row, side);
	_cleanup_free_ char *comment = comment_text(printer, row, side);

	if (has_style)
		page_style(page, side == 0 ? "31" : "32");
	size_t used = print_margin(printer, margin);
	used += (size_t)fprintf(page->out, "  +0x%0*" PRIx64 "  ", printer->offset_digits,
				item->instruction->address - code->address + code->entry_distance);
	size_t room = MAX(printer->width, used + MIN_COMMENT_WIDTH) - used;
	_cleanup_free_ char *text = text_fit(whole, room);
	fputs(text, page->out);
	size_t width = text_width(text), column = MAX(width, MIN(INSTRUCTION_WIDTH, room / 2)) + 1;
	if (comment[0] && room >= column + MIN_COMMENT_WIDTH) {
		_cleanup_free_ char *fitted = text_fit(comment, room - column);
		fprintf(page->out, "%*s%s", (int)(column - width), "", fitted);
	}
	if (has_style)
		page_style(page, NULL);
	fputc('\n', page->out);
}

static void print_row(struct printer *printer, const struct aligned_row *row)
{
	if (row->change == ALIGNED_SAME) {
		struct margin margin = { aligned_mark(row, 1) };
		for (int side = 0; side < 2; side++)
			margin_add(&margin, side, row->sides[side]);
		if (!row->is_padding || margin.shares[0] + margin.shares[1] > 0)
			print_line(printer, row, row->sides[1] != NULL, &margin);
		return;
	}
	for (int side = 0; side < 2; side++) {
		struct margin margin = { aligned_mark(row, side) };
		margin_add(&margin, side, row->sides[side]);
		if (row->sides[side])
			print_line(printer, row, side, &margin);
	}
}

/* One line for rows that are left out, with their cost. */
static void print_fold(const struct printer *printer, const struct aligned_row *rows, size_t count)
{
	struct margin margin = { ' ' };
	size_t instructions = 0, differences = 0, unknown = 0;
	for (const struct aligned_row *row = rows; row < rows + count; row++) {
		for (int side = 0; side < 2; side++)
			margin_add(&margin, side, row->sides[side]);
		instructions += !row->is_padding;
		differences += aligned_row_differs(row);
		unknown += row->change == ALIGNED_UNKNOWN;
	}
	if (instructions == 0 && margin.shares[0] + margin.shares[1] == 0)
		return;
	print_margin(printer, &margin);
	if (unknown > 0)
		fprintf(printer->page->out, "  ... %zu more, %zu not compared\n", instructions, unknown);
	else if (differences > 0)
		fprintf(printer->page->out, "  ... %zu more, %zu different\n", instructions, differences);
	else
		fprintf(printer->page->out, "  ... %zu more, the same\n", instructions);
}

static void print_rows(struct printer *printer)
{
	const struct alignment *alignment = printer->alignment;
	_cleanup_free_ bool *is_shown = choose_rows(printer);
	fprintf(printer->page->out, "  %*s %*s\n", COST_WIDTH, "before", COST_WIDTH, "after");
	for (size_t i = 0, end; i < alignment->rows.count; i = end) {
		for (end = i + 1; !is_shown[i] && end < alignment->rows.count && !is_shown[end];)
			end++;
		if (end == i + 1)
			print_row(printer, &alignment->rows.items[i]);
		else
			print_fold(printer, &alignment->rows.items[i], end - i);
	}
}

/* In Markdown, a sentence with a target's names is code, so that they cannot become markup. */
static void print_sentence(const struct printer *printer, const char *text, bool has_names)
{
	FILE *out = printer->page->out;
	if (!printer->is_markdown) {
		page_paragraph(printer->page, 0, "%s", text);
		return;
	}
	fputs("- ", out);
	if (has_names)
		markdown_code(text, MAX_MARKDOWN_SENTENCE_BYTES, out);
	else
		fputs(text, out);
	fputc('\n', out);
}

void aligned_listing_print(const struct page *page, const struct alignment *alignment, struct cost_writer costs)
{
	struct printer printer = {
		page, alignment, { alignment, costs, page->names }, page->summary->view->format == FORMAT_MARKDOWN
	};
	printer.width = printer.is_markdown ? MARKDOWN_WIDTH : page_room(page, 0);
	for (int side = 0; side < 2; side++) {
		const struct profile_code *code = alignment->versions[side].listing.code;
		int digits = snprintf(NULL, 0, "%" PRIx64, (uint64_t)code->entry_distance + code->size);
		printer.offset_digits = MAX(printer.offset_digits, digits);
	}
	_cleanup_(aligned_findings_clear) aligned_finding_vec findings = aligned_findings_make(&printer.words);
	vec_foreach(finding, &findings)
		print_sentence(&printer, finding->text, finding->has_names);
	fputs(printer.is_markdown ? "\n```diff\n" : "\n", page->out);
	print_rows(&printer);
	free(printer.place);
	fputs(printer.is_markdown ? "```\n" : "\n", page->out);
}
