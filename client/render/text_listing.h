/* A region's listing as text, for the text report and for top: shares, jump arrows, addresses and instructions, with
 * source lines and annotations between them. */
#pragma once

#include "client/render/text_page.h"

/* Prints a region's title and its annotated instructions. */
void text_listing_print(const struct page *page, const struct region *region);
