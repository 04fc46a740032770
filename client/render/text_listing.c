#include "client/render/text_listing.h"

#include "client/analysis/code/arrows.h"
#include "client/analysis/inlining/operation.h"
#include "client/analysis/source/source_files.h"
#include "client/render/text_fit.h"
#include "client/render/text_loops.h"
#include "client/render/text_places.h"
#include "common/text.h"

/* Comments beside instructions line up after this many columns, where the page is wide enough. */
#define INSTRUCTION_WIDTH 36
/* With less room than this beside an instruction, its source line goes above it. */
#define MIN_SIDE_WIDTH 24
#define MAX_HOT_LINES 3
#define STYLE_OWN_LINE "36"

struct printer {
	const struct page *page;
	const struct profile *profile;
	struct listing listing;
	struct arrows arrows;
	uint32_t code;
	int address_digits;
	size_t margin_width, address_width, instruction_width;
	const char *doubt;  /* what marks a line as approximate, or "" */
	struct place place; /* of the last instruction printed */
};

static void print_margin(const struct printer *printer, size_t index, const struct totals *totals, bool is_above)
{
	page_counts(printer->page, totals, true);
	fputs("  ", printer->page->out);
	arrows_print(&printer->arrows, index, is_above, printer->page->out);
	fputs(printer->arrows.lane_count ? "  " : "", printer->page->out);
}

static void print_styled(const struct page *page, const char *style, const char *text)
{
	page_style(page, style);
	fputs(text, page->out);
	page_style(page, NULL);
}

_printf_(4) static void print_above(const struct printer *printer, size_t index, const char *style, const char *format,
				    ...)
{
	va_list arguments;
	va_start(arguments, format);
	_cleanup_free_ char *whole = xvasprintf(format, arguments);
	va_end(arguments);
	_cleanup_free_ char *text = text_fit(whole, page_room(printer->page, printer->margin_width));
	print_margin(printer, index, NULL, true);
	print_styled(printer->page, style, text);
	fputc('\n', printer->page->out);
}

/* What an instruction's operands refer to, with a short name; or NULL. The caller frees it. */
static char *operand_text(const struct printer *printer, size_t index)
{
	const struct instruction *instruction = &printer->listing.instructions.items[index];
	if (!instruction->operand || (printer->arrows.reaches_target[index] && !instruction->is_side_exit))
		return NULL;
	if (!instruction->name || !starts_with(instruction->operand, instruction->name))
		return xstrdup(instruction->operand);
	return xasprintf("%s%s", short_names_get(printer->page->names, instruction->name),
			 instruction->operand + strlen(instruction->name));
}

/* Whether the instruction after this one has the same lead. */
static bool lead_goes_on(const struct printer *printer, size_t index, uint32_t lead)
{
	if (index + 1 == printer->listing.instructions.count)
		return false;
	struct place next = place_of(printer->page, printer->listing.instructions.items[index + 1].frame);
	return place_is_same_line(printer->profile, lead, next.lead);
}

/* Says where an instruction comes from. A line of the user's gets a comment line, and so does a library's that lasts
 * for several instructions. The changes within them are too many for that, and are returned to go beside the
 * instruction, where `room` columns are left. The caller frees the result, which may be NULL. */
static char *print_place(struct printer *printer, size_t index, size_t room)
{
	const struct page *page = printer->page;
	struct place before = printer->place, place = place_of(page, printer->listing.instructions.items[index].frame);
	printer->place = place;
	bool is_new_lead = !place_is_same_line(printer->profile, before.lead, place.lead);
	_cleanup_free_ char *source = is_new_lead && place.lead && page->source_files
					      ? source_files_line(page->source_files, place.lead)
					      : NULL;
	bool needs_line = is_new_lead && (place.is_own || !before.lead || lead_goes_on(printer, index, place.lead));
	bool goes_beside = !needs_line && room >= MIN_SIDE_WIDTH;
	if (!goes_beside)
		room = page_room(page, printer->margin_width);

	const char *doubt = place.lead ? printer->doubt : "";
	_cleanup_free_ char *change = place_change_text(page, before, place, room - strlen("; ") - strlen(doubt));
	if (!change)
		return NULL;
	if (goes_beside)
		return xasprintf("; %s%s", doubt, change);
	print_above(printer, index, is_new_lead && place.is_own ? STYLE_OWN_LINE : STYLE_DIM, "; %s%s", doubt, change);
	if (source)
		print_above(printer, index, STYLE_OWN_LINE, ";%s%5u | %s", doubt,
			    profile_frame(printer->profile, place.lead).line, source);
	return NULL;
}

/* Prints a comment beside an instruction. `gap` is the spaces that the next comment needs before it. */
static void print_beside(const struct page *page, size_t *gap, const char *style, const char *text)
{
	if (!text)
		return;
	fprintf(page->out, "%*s", (int)*gap, "");
	print_styled(page, style, text);
	*gap = 1;
}

/* Takes the columns of a comment and the space after it from *room, if they are there. */
static bool take_room(size_t *room, const char *comment)
{
	if (!comment || text_width(comment) > *room)
		return false;
	*room -= MIN(*room, text_width(comment) + 1);
	return true;
}

/* An instruction is never cut, so a comment that does not fit beside it goes above it. */
static void print_instruction(struct printer *printer, size_t index)
{
	const struct page *page = printer->page;
	const struct instruction *instruction = &printer->listing.instructions.items[index];
	size_t length = strlen(instruction->text), gap = MAX(printer->instruction_width, length) + 1 - length;
	size_t used = printer->margin_width + printer->address_width + length + gap;
	size_t room = page->summary->view->width - MIN(page->summary->view->width, used);
	if (page->summary->view->has_full_names)
		room = SIZE_MAX;

	uint32_t offset = (uint32_t)(instruction->address - printer->listing.code->address);
	_cleanup_free_ char *loop = text_loops_mark(page, printer->code, offset),
			    *operand = operand_text(printer, index);
	_cleanup_free_ char *mark = loop ? xasprintf("[%s]", loop) : NULL;
	_cleanup_free_ char *note = operand ? xasprintf("; %s", operand) : NULL;
	_cleanup_free_ char *operation = operation_text(printer->profile, printer->listing.code, instruction);
	_cleanup_free_ char *bytecode = operation ? xasprintf("; %s", operation) : NULL;
	bool is_mark_beside = take_room(&room, mark), is_note_beside = take_room(&room, note);
	bool is_bytecode_beside = take_room(&room, bytecode);

	if (instruction->annotation)
		print_above(printer, index, STYLE_BOLD, "[%s]", instruction->annotation);
	if (mark && !is_mark_beside)
		print_above(printer, index, STYLE_BOLD, "%s", mark);
	_cleanup_free_ char *change = print_place(printer, index, room);
	_cleanup_free_ char *place = change ? text_fit(change, room) : NULL;
	if (bytecode && !is_bytecode_beside)
		print_above(printer, index, STYLE_DIM, "%s", bytecode);
	if (note && !is_note_beside)
		print_above(printer, index, STYLE_DIM, "%s", note);

	print_margin(printer, index, instruction->totals, false);
	fprintf(page->out, "0x%0*" PRIx64 ":  %s", printer->address_digits, instruction->address, instruction->text);
	print_beside(page, &gap, STYLE_BOLD, is_mark_beside ? mark : NULL);
	print_beside(page, &gap, STYLE_DIM, is_bytecode_beside ? bytecode : NULL);
	print_beside(page, &gap, STYLE_DIM, is_note_beside ? note : NULL);
	print_beside(page, &gap, STYLE_DIM, place);
	fputc('\n', page->out);
}

/* A line's instructions are scattered over a listing, so their shares are added up above it. */
static void print_hot_lines(const struct printer *printer)
{
	const struct page *page = printer->page;
	_cleanup_(totals_table_clear) struct totals_table lines = { 0 };
	vec_foreach(instruction, &printer->listing.instructions) {
		struct profile_frame lead = profile_frame(printer->profile, place_of(page, instruction->frame).lead);
		if (instruction->totals && lead.line)
			totals_add(totals_table_at(&lines, lead.file, lead.line, 0), instruction->totals);
	}
	totals_table_sort(&lines);
	for (size_t i = 0; i < MIN(lines.rows.count, MAX_HOT_LINES); i++) {
		const struct totals_row *row = &lines.rows.items[i];
		const char *label = i == 0 ? " hottest lines:" : "";
		fprintf(page->out, "%-*s", (int)strlen(" hottest lines:"), label);
		page_counts(page, &row->totals, true);
		page_line(page, strlen(" hottest lines:") + page_counts_width(page), "  %s%s:%u", printer->doubt,
			  base_name(profile_string(printer->profile, row->key[0])), row->key[1]);
	}
	if (lines.rows.count > 0)
		fputc('\n', page->out);
}

/* The arrows get the lanes that the longest instruction leaves. */
static void lay_out(struct printer *printer)
{
	const struct view *view = printer->page->summary->view;
	const struct profile_code *code = printer->listing.code;
	printer->address_digits = snprintf(NULL, 0, "%" PRIx64, code->address + code->size);
	printer->address_width = (size_t)printer->address_digits + strlen("0x:  ");
	printer->margin_width = page_counts_width(printer->page) + strlen("  ");
	size_t longest = 0;
	vec_foreach(instruction, &printer->listing.instructions)
		longest = MAX(longest, strlen(instruction->text));

	size_t used = printer->margin_width + strlen("  ") + printer->address_width + longest;
	arrows_make_within(&printer->listing, view->jumps, view->width - MIN(view->width, used), &printer->arrows);
	if (printer->arrows.lane_count > 0)
		printer->margin_width += printer->arrows.lane_count + strlen("  ");
	printer->instruction_width = view->width > PAGE_WIDTH ? MIN(longest, INSTRUCTION_WIDTH) : 0;
}

static void print_instructions(struct printer *printer)
{
	print_hot_lines(printer);
	lay_out(printer);
	for (size_t i = 0; i < printer->listing.instructions.count; i++)
		print_instruction(printer, i);
	arrows_clear(&printer->arrows);
}

void text_listing_print(const struct page *page, const struct region *region)
{
	const struct view *view = page->summary->view;
	struct printer printer = { page, page->summary->profile, .code = region->code };
	listing_make(page->summary, region, &printer.listing);
	const struct profile_code *code = printer.listing.code;
	size_t count = printer.listing.instructions.count;
	printer.doubt = code->has_approximate_lines && code->has_lines ? "~" : "";

	_cleanup_free_ char *title = page_region_text(page, region);
	_cleanup_free_ char *whole = xasprintf("%s, %s%s", profile_string(printer.profile, code->origin), title,
					       printer.doubt[0] ? ", lines marked ~ are approximate" : "");
	if (view->has_full_names)
		page_line(page, 0, "%s", whole);
	else
		page_paragraph(page, 0, "%s", whole);
	fputc('\n', page->out);

	if (code->is_cut)
		page_paragraph(page, 0, " <no instructions: the profile has none for these samples in cold code>");
	else if (count == 0)
		page_paragraph(page, 0, " <no instructions: %s>",
			       code->caveat ? "see the warnings" : "kernel code is not shown");
	else if (count > view->too_big_lines && !region->is_whole)
		page_paragraph(page, 0,
			       " <the region is too big to display: it has %zu lines, and --too-big is %" PRIu64 ">",
			       count, view->too_big_lines);
	else
		print_instructions(&printer);
	listing_clear(&printer.listing);
}
