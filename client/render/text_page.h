/* The parts that text outputs are laid out with: headings, rules, warnings, columns of counts and colours. */
#pragma once

#include "client/analysis/analysis.h"

#define PAGE_WIDTH 100
#define STYLE_DIM "2"
#define STYLE_BOLD "1"
#define STYLE_WARNING "33"

struct page {
	FILE *out;
	const struct summary *summary;
	struct source_files *source_files; /* NULL unless source lines are wanted */
	const struct analysis *analysis;
};

/* A heading is "....[Title]....", and a rule is all dots. Both fill the page's width. */
void page_heading(const struct page *page, const char *format, ...) _printf_(2);
void page_rule(const struct page *page);

/* A line that begins with "WARNING:". */
void page_warning(const struct page *page, const char *format, ...) _printf_(2);

/* A column for each event, coloured by heat if is_heat. NULL gives blank columns. */
void page_counts(const struct page *page, const struct totals *totals, bool is_heat);

/* Starts a style (the parameters of an ANSI SGR sequence), or with NULL ends it. Does nothing without colour. */
void page_style(const struct page *page, const char *style);

/* "method, compile id 7 (14 bytes)". The caller frees it. */
char *page_region_text(const struct profile *profile, const struct region *region);
