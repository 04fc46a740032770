#include "client/render/text_page.h"

#include "common/text.h"

void page_style(const struct page *page, const char *style)
{
	if (page->summary->view->has_colour)
		fprintf(page->out, "\033[%sm", style ? style : "0");
}

static void print_dots(const struct page *page, size_t from_column)
{
	page_style(page, STYLE_DIM);
	for (size_t column = from_column; column < PAGE_WIDTH; column++)
		fputc('.', page->out);
	page_style(page, NULL);
	fputc('\n', page->out);
}

void page_heading(const struct page *page, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	_cleanup_free_ char *title = xvasprintf(format, arguments);
	va_end(arguments);
	page_style(page, STYLE_BOLD);
	fprintf(page->out, "....[%s]", title);
	page_style(page, NULL);
	print_dots(page, strlen("....[]") + text_width(title));
}

void page_rule(const struct page *page)
{
	print_dots(page, 0);
}

void page_warning(const struct page *page, const char *format, ...)
{
	page_style(page, STYLE_WARNING);
	fputs("WARNING:", page->out);
	page_style(page, NULL);
	fputc(' ', page->out);
	va_list arguments;
	va_start(arguments, format);
	vfprintf(page->out, format, arguments);
	va_end(arguments);
	fputc('\n', page->out);
}

static const char *heat_style(double share)
{
	return share >= 0.10 ? "1;31" : share >= 0.02 ? "33" : share >= 0.005 ? "32" : NULL;
}

void page_counts(const struct page *page, const struct totals *totals, bool is_heat)
{
	const struct summary *summary = page->summary;
	const struct view *view = summary->view;
	for (size_t event = 0; event < summary->profile->event_count; event++) {
		int width = (view->counts == COUNTS_PERCENT ? 8 : 12) + (event > 0);
		if (!totals || totals->samples[event] == 0) {
			fprintf(page->out, "%*s", width, "");
			continue;
		}
		double share = totals_share(totals, &summary->total, event);
		const char *style = is_heat ? heat_style(share) : NULL;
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
}

char *page_region_text(const struct profile *profile, const struct region *region)
{
	const struct profile_code *code = profile_code(profile, region->code);
	const char *name = profile_method(profile, code->method), *detail = profile_string(profile, code->detail);
	if (code->size == 0)
		return xstrdup(name);
	uint32_t size = region->end - region->start;
	return xasprintf("%s%s%s (%u byte%s)", name, detail[0] ? ", " : "", detail, size, size == 1 ? "" : "s");
}
