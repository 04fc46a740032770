#pragma once

#include "client/render/text_page.h"

/* Prints a region's title and its annotated instructions. */
void text_listing_print(const struct page *page, const struct region *region);
