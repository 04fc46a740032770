#include "client/render/text_page.h"

#include "client/render/text_fit.h"
#include "common/text.h"

/* On a terminal too narrow to leave this many columns, a line overflows rather than say nothing. */
#define MIN_ROOM 8

void page_style(const struct page *page, const char *style)
{
	if (page->summary->view->has_colour)
		fprintf(page->out, "\033[%sm", style ? style : "0");
}

static void print_dots(const struct page *page, size_t from_column)
{
	page_style(page, STYLE_DIM);
	for (size_t column = from_column; column < MIN(PAGE_WIDTH, page->summary->view->width); column++)
		fputc('.', page->out);
	page_style(page, NULL);
	fputc('\n', page->out);
}

void page_heading(const struct page *page, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	_cleanup_free_ char *whole = xvasprintf(format, arguments);
	va_end(arguments);
	_cleanup_free_ char *title = text_fit(whole, page_room(page, strlen("....[]")));
	page_style(page, STYLE_BOLD);
	fprintf(page->out, "....[%s]", title);
	page_style(page, NULL);
	print_dots(page, strlen("....[]") + text_width(title));
}

void page_rule(const struct page *page)
{
	print_dots(page, 0);
}

const char *page_method(const struct page *page, uint32_t method)
{
	return short_names_get(page->names, profile_method(page->summary->profile, method));
}

static size_t columns_left(const struct page *page, size_t used)
{
	return MAX(page->summary->view->width, used + MIN_ROOM) - used;
}

size_t page_room(const struct page *page, size_t used)
{
	return page->summary->view->has_full_names ? SIZE_MAX : columns_left(page, used);
}

void page_line(const struct page *page, size_t used, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	_cleanup_free_ char *whole = xvasprintf(format, arguments);
	va_end(arguments);
	_cleanup_free_ char *text = text_fit(whole, page_room(page, used));
	fprintf(page->out, "%s\n", text);
}

void page_paragraph(const struct page *page, size_t indent, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	_cleanup_free_ char *text = xvasprintf(format, arguments);
	va_end(arguments);
	const char *rest = text;
	do {
		size_t length = text_fit_row(rest, columns_left(page, indent));
		fprintf(page->out, "%*s%.*s\n", rest == text ? 0 : (int)indent, "", (int)length, rest);
		rest += length + strspn(rest + length, " ");
	} while (*rest);
}

void page_warning(const struct page *page, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	_cleanup_free_ char *text = xvasprintf(format, arguments);
	va_end(arguments);
	page_style(page, STYLE_WARNING);
	fputs("WARNING:", page->out);
	page_style(page, NULL);
	fputc(' ', page->out);
	page_paragraph(page, strlen("WARNING: "), "%s", text);
}

const char *page_heat_style(double share)
{
	return share >= 0.10 ? "1;31" : share >= 0.02 ? "33" : share >= 0.005 ? "32" : NULL;
}

size_t page_count_width(const struct page *page)
{
	return page->summary->view->counts == COUNTS_PERCENT ? 8 : 12;
}

void page_count(const struct page *page, const struct totals *totals, size_t event, bool is_heat)
{
	const struct view *view = page->summary->view;
	int width = (int)page_count_width(page);
	if (!totals || totals->samples[event] == 0) {
		fprintf(page->out, "%*s", width, "");
		return;
	}
	double share = totals_share(totals, &page->summary->total, event);
	const char *style = is_heat ? page_heat_style(share) : NULL;
	if (style)
		page_style(page, style);
	if (view->counts == COUNTS_PERCENT)
		fprintf(page->out, "%*.2f%%", width - 1, 100 * share);
	else if (view->counts == COUNTS_RAW)
		fprintf(page->out, "%*" PRIu64, width, totals->samples[event]);
	else
		fprintf(page->out, "%*.4f", width, (double)totals->weight[event] / (double)view->operations);
	if (style)
		page_style(page, NULL);
}

size_t page_counts_width(const struct page *page)
{
	return MAX(page->summary->profile->event_count * (page_count_width(page) + 1), 1) - 1;
}

void page_counts(const struct page *page, const struct totals *totals, bool is_heat)
{
	for (size_t event = 0; event < page->summary->profile->event_count; event++) {
		fputs(event > 0 ? " " : "", page->out);
		page_count(page, totals, event, is_heat);
	}
}

char *page_region_text(const struct page *page, const struct region *region)
{
	const struct profile *profile = page->summary->profile;
	const struct profile_code *code = profile_code(profile, region->code);
	const char *name = page_method(page, code->method), *detail = profile_string(profile, code->detail);
	if (code->size == 0)
		return xstrdup(name);
	uint32_t size = region->end - region->start;
	return xasprintf("%s%s%s (%u byte%s)", name, detail[0] ? ", " : "", detail, size, size == 1 ? "" : "s");
}
