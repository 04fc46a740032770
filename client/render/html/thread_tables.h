/* The parts of the profile's block that tell of threads. model/profile.js has their types. */
#pragma once

#include <jansson.h>

#include "client/analysis/analysis.h"

/* Adds "threads"; and "waitPlaces" and "waits", which have rows only in a wall trial. `stack_numbers` has, for each
 * node of the call tree, its row in the block's stacks. */
void thread_tables_add(json_t *block, const struct analysis *analysis, const uint32_t *stack_numbers);
