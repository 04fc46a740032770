#include "client/render/text_listing.h"

#include "client/analysis/arrows.h"
#include "client/analysis/source_files.h"

#define INSTRUCTION_WIDTH 36

struct printer {
	const struct page *page;
	const struct profile *profile;
	struct listing listing;
	struct arrows arrows;
	int address_width;
};

static void print_margin(const struct printer *printer, size_t index, const struct tally *tally, bool is_above)
{
	page_counts(printer->page, tally, true);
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
	const Hotasm__Profile *data = printer->profile->data;
	const char *doubt = printer->listing.code->has_approximate_lines ? "~" : "";
	if (innermost == 0)
		print_above(printer, index, STYLE_DIM, "; (no line)");
	for (uint32_t frame = innermost; frame; frame = data->frame_parents[frame]) {
		_cleanup_free_ char *text = page_frame_text(printer->profile, data->frame_methods[frame],
							    data->frame_files[frame], data->frame_lines[frame]);
		char bytecode[24] = "";
		if (data->frame_bytecodes[frame] >= 0)
			snprintf(bytecode, sizeof(bytecode), " @%d", data->frame_bytecodes[frame]);
		print_above(printer, index, STYLE_DIM, "; %s%s%s%s", doubt, frame == innermost ? "" : "inlined in ",
			    text, bytecode);
	}
	_cleanup_free_ char *line = printer->page->source_files && innermost
					    ? source_files_line(printer->page->source_files, innermost)
					    : NULL;
	if (line)
		print_above(printer, index, "36", ";%s%5u | %s", doubt, data->frame_lines[innermost], line);
}

static void print_instruction(const struct printer *printer, size_t index)
{
	const struct instruction *instruction = &printer->listing.instructions.items[index];
	FILE *out = printer->page->out;
	print_margin(printer, index, instruction->tally, false);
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

/* A change of bytecode within a line is not worth a comment. */
static bool is_same_line(const Hotasm__Profile *data, uint32_t a, uint32_t b)
{
	return a == b ||
	       (a && b && data->frame_methods[a] == data->frame_methods[b] &&
		data->frame_files[a] == data->frame_files[b] && data->frame_lines[a] == data->frame_lines[b] &&
		data->frame_parents[a] == data->frame_parents[b]);
}

void text_listing_print(const struct page *page, const struct region *region)
{
	const struct view *view = page->summary->view;
	struct printer printer = { page, page->summary->profile };
	listing_make(page->summary, region, &printer.listing);
	const Hotasm__Code *code = printer.listing.code;
	size_t count = printer.listing.instructions.count;

	_cleanup_free_ char *title = page_region_text(printer.profile, region);
	fprintf(page->out, "%s, %s%s\n\n", profile_string(printer.profile, code->source), title,
		code->has_approximate_lines && code->n_line_offsets ? ", lines marked ~ are approximate" : "");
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
		if (instruction->mark)
			print_above(&printer, i, STYLE_BOLD, "[%s]", instruction->mark);
		if (!is_same_line(printer.profile->data, frame, instruction->frame))
			print_frames(&printer, i, instruction->frame);
		frame = instruction->frame;
		print_instruction(&printer, i);
	}
	arrows_clear(&printer.arrows);
	listing_clear(&printer.listing);
}
