/* The parts of the text and JSON reports that follow inline frames, and so must tell exact ones from approximate. */
#pragma once

#include "client/render/json.h"
#include "client/render/text_page.h"

void text_callers_print(const struct page *page, const struct region *region);

/* Prints nothing unless the region has an inline tree, and something was inlined in its code. */
void text_inline_tree_print(const struct page *page, const struct region *region);

/* The interpreted bytecodes of the methods that --method asks for, or of one method, if there are any. */
void text_interpreted_print(const struct page *page);
void text_interpreted_method_print(const struct page *page, uint32_t method);

/* The table "Total by Method". */
void text_method_totals_print(const struct page *page);

/* The tables "Hottest Methods (innermost inlined)" and "Hottest Lines". */
void text_line_totals_print(const struct page *page);

/* The list "totals". */
json_t *json_method_totals(const struct analysis *analysis);

/* An object with "inlined_methods", "lines", their approximate counterparts, and "interpreted". */
json_t *json_line_totals(const struct analysis *analysis);

/* Prints a report and frees it. In place of the value of its "regions" come the objects that `make_region` gives, each
 * with its instructions, callers and inline tree. */
void json_print_with_regions(json_t *report, const struct analysis *analysis,
			     json_t *(*make_region)(const struct summary *, const struct region *), FILE *out);
