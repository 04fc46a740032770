/* The block of data that every pane needs: names, the call tree and the counts. model/profile.js has its types. */
#pragma once

#include <jansson.h>

#include "client/analysis/analysis.h"

json_t *profile_block_make(const struct analysis *analysis);
