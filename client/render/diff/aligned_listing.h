/* Prints two aligned versions of a method, and what changed in their loop. The caller prints the heading. */
#pragma once

#include "client/render/diff/aligned_words.h"
#include "client/render/text_page.h"

/* As text, or as Markdown if that is the view's format. Of the page it uses `out`, `summary` and `names`. */
void aligned_listing_print(const struct page *page, const struct alignment *alignment, struct cost_writer costs);

/* Writes the members "listing_summary", "loop_changes" and "listing" of a diff's JSON, with no comma around them. With
 * NULL, the two lists are empty. */
void aligned_listing_write_json(const struct alignment *alignment, struct cost_writer costs, FILE *out);
