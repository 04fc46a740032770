#include "client/render/text_listing.h"

#include "client/analysis/code/arrows.h"
#include "client/analysis/frame_text.h"
#include "client/analysis/source/source_files.h"

#define INSTRUCTION_WIDTH 36

struct printer {
	const struct page *page;
	const struct profile *profile;
	struct listing listing;
	struct arrows arrows;
	int address_width;
};

static void print_margin(const struct printer *printer, size_t index, const struct totals *totals, bool is_above)
{
	page_counts(printer->page, totals, true);
	fputs("  ", printer->page->out);
	arrows_print(&printer->arrows, index, is_above, printer->page->out);
	fputs(printer->arrows.lane_count ? "  " : "", printer->page->out);
}

_printf_(4) static void print_above(const struct printer *printer, size_t index, const char *style, const char *format,
				    ...)
{
	FILE *out = printer->page->out;
	print_margin(printer, index, NULL, true);
	fprintf(out, "%*s", printer->address_width + (int)strlen("0x:     "), "");
	page_style(printer->page, style);
	va_list arguments;
	va_start(arguments, format);
	vfprintf(out, format, arguments);
	va_end(arguments);
	page_style(printer->page, NULL);
	fputc('\n', out);
}

static void print_frames(const struct printer *printer, size_t index, uint32_t innermost)
{
	const struct profile *profile = printer->profile;
	const char *doubt = printer->listing.code->has_approximate_lines ? "~" : "";
	if (innermost == 0) {
		print_above(printer, index, STYLE_DIM, "; (no line)");
		return;
	}
	for (uint32_t id = innermost; id != 0; id = profile_frame(profile, id).parent) {
		struct profile_frame frame = profile_frame(profile, id);
		_cleanup_free_ char *text = frame_text(profile, frame.method, frame.file, frame.line);
		char bytecode[24] = "";
		if (frame.bytecode_index >= 0)
			snprintf(bytecode, sizeof(bytecode), " @%d", frame.bytecode_index);
		print_above(printer, index, STYLE_DIM, "; %s%s%s%s", doubt, id == innermost ? "" : "inlined in ", text,
			    bytecode);
	}
	if (!printer->page->source_files)
		return;
	_cleanup_free_ char *line = source_files_line(printer->page->source_files, innermost);
	if (line)
		print_above(printer, index, "36", ";%s%5u | %s", doubt, profile_frame(profile, innermost).line, line);
}

static void print_instruction(const struct printer *printer, size_t index)
{
	const struct instruction *instruction = &printer->listing.instructions.items[index];
	FILE *out = printer->page->out;
	print_margin(printer, index, instruction->totals, false);
	fprintf(out, "0x%0*" PRIx64 ":  ", printer->address_width, instruction->address);
	if (instruction->operand && !printer->arrows.reaches_target[index]) {
		fprintf(out, "%-*s ", INSTRUCTION_WIDTH, instruction->text);
		page_style(printer->page, STYLE_DIM);
		fprintf(out, "; %s", instruction->operand);
		page_style(printer->page, NULL);
	} else {
		fputs(instruction->text, out);
	}
	fputc('\n', out);
}

/* Compares two inline frames without their bytecode index, since a listing names a line only where the line changes. */
static bool is_same_line(const struct profile *profile, uint32_t a, uint32_t b)
{
	if (a == 0 || b == 0)
		return a == b;
	struct profile_frame x = profile_frame(profile, a), y = profile_frame(profile, b);
	return x.method == y.method && x.file == y.file && x.line == y.line && x.parent == y.parent;
}

void text_listing_print(const struct page *page, const struct region *region)
{
	const struct view *view = page->summary->view;
	struct printer printer = { page, page->summary->profile };
	listing_make(page->summary, region, &printer.listing);
	const struct profile_code *code = printer.listing.code;
	size_t count = printer.listing.instructions.count;

	_cleanup_free_ char *title = page_region_text(page, region);
	fprintf(page->out, "%s, %s%s\n\n", profile_string(printer.profile, code->origin), title,
		code->has_approximate_lines && code->has_lines ? ", lines marked ~ are approximate" : "");
	if (count == 0)
		fprintf(page->out, " <no instructions: %s>\n",
			code->caveat ? "see the warnings" : "kernel code is not shown");
	if (count > view->too_big_lines && !region->is_whole) {
		fprintf(page->out,
			" <the region is too big to display: it has %zu lines, and --too-big is %" PRIu64 ">\n", count,
			view->too_big_lines);
		count = 0;
	}

	arrows_make(&printer.listing, count ? view->jumps : 0, &printer.arrows);
	printer.address_width = snprintf(NULL, 0, "%" PRIx64, code->address + code->size);
	uint32_t frame = 0;
	for (size_t i = 0; i < count; i++) {
		const struct instruction *instruction = &printer.listing.instructions.items[i];
		if (instruction->annotation)
			print_above(&printer, i, STYLE_BOLD, "[%s]", instruction->annotation);
		if (!is_same_line(printer.profile, frame, instruction->frame))
			print_frames(&printer, i, instruction->frame);
		frame = instruction->frame;
		print_instruction(&printer, i);
	}
	arrows_clear(&printer.arrows);
	listing_clear(&printer.listing);
}
