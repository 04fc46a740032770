/* Prints two aligned versions of a method, and what changed in their loop. The caller prints the heading. */
#pragma once

#include <jansson.h>

#include "client/render/diff/aligned_words.h"
#include "client/render/text_page.h"

/* As text, or as Markdown if that is the view's format. Of the page it uses `out`, `summary` and `names`. */
void aligned_listing_print(const struct page *page, const struct alignment *alignment, struct cost_writer costs);

/* Adds "listing", "listing_summary" and "loop_changes" to a diff's JSON. With NULL, the two lists are empty. */
void aligned_listing_add_json(json_t *report, const struct alignment *alignment, struct cost_writer costs);
