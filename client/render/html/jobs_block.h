/* The block of data for the page's Jobs tab. model/jobs.js has its types. */
#pragma once

#include <jansson.h>

#include "client/analysis/summary.h"

json_t *jobs_block_make(const struct summary *summary);
