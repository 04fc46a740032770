/* Who called the code of a region. */
#pragma once

#include "client/analysis/call_tree.h"
#include "client/analysis/regions.h"

/* A region's samples, hottest first. The key is the calling location, and whether its inline frames are approximate. */
void callers_find(const struct summary *summary, const struct call_tree *tree, const struct region *region,
		  struct totals_table *ret);
