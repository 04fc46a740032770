/* The block of data that every pane needs: names, the call tree and the counts. model/profile.js has its types. */
#pragma once

#include "client/render/html/lines_block.h"

/* The frames of its sites go to `lines`. */
json_t *profile_block_make(const struct analysis *analysis, struct lines_block *lines);
