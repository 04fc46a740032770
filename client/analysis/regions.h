#pragma once

#include "client/analysis/summary.h"

/* Fills a summary's spots and regions from its addresses, and chooses the regions to list. */
void regions_find(struct summary *summary);

/* A region that spans a whole piece of code, with all its samples. */
struct region regions_whole(const struct summary *summary, uint32_t code);
