/* The parts that text outputs are laid out with: headings, rules, warnings, columns of counts and colours. */
#pragma once

#include "client/analysis/analysis.h"
#include "client/analysis/names/short_names.h"

#define PAGE_WIDTH 100
#define STYLE_DIM "2"
#define STYLE_BOLD "1"
#define STYLE_WARNING "33"

struct page {
	FILE *out;
	const struct summary *summary;
	struct source_files *source_files; /* NULL unless source lines are wanted */
	const struct analysis *analysis;
	struct short_names *names;
};

/* A heading is "....[Title]....", and a rule is all dots. Both fill PAGE_WIDTH, or a narrower view. */
void page_heading(const struct page *page, const char *format, ...) _printf_(2);
void page_rule(const struct page *page);

/* A method's name as text shows it: shortened, unless the view asks for full names. */
const char *page_method(const struct page *page, uint32_t method);

/* The columns that are left of a line of which `used` are taken. Full names are never cut, so they have no limit. */
size_t page_room(const struct page *page, size_t used);

/* Prints the rest of a line of which `used` columns are taken, and the newline. What does not fit is cut from the
 * middle. */
void page_line(const struct page *page, size_t used, const char *format, ...) _printf_(3);

/* Prints sentences from column `indent` on, where the caller has got to, in as many lines as they need. */
void page_paragraph(const struct page *page, size_t indent, const char *format, ...) _printf_(3);

/* A paragraph that begins with "WARNING:". */
void page_warning(const struct page *page, const char *format, ...) _printf_(2);

/* A column for each event, coloured by heat if is_heat. NULL gives blank columns. */
void page_counts(const struct page *page, const struct totals *totals, bool is_heat);
size_t page_counts_width(const struct page *page);

/* The column of one event, with no space before it. */
void page_count(const struct page *page, const struct totals *totals, size_t event, bool is_heat);
size_t page_count_width(const struct page *page);

/* The style of a share of the samples, or NULL if it is too small to stand out. */
const char *page_heat_style(double share);

/* Starts a style (the parameters of an ANSI SGR sequence), or with NULL ends it. Does nothing without colour. */
void page_style(const struct page *page, const char *style);

/* "method, compile id 7 (14 bytes)". The caller frees it. */
char *page_region_text(const struct page *page, const struct region *region);
