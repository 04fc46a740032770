/* A block with the instructions and loops of some codes. model/code.js reads it. */
#pragma once

#include "client/analysis/code/callee_names.h"
#include "client/render/html/lines_block.h"

/* The frames of its instructions go to `lines`. */
struct listings_block *listings_block_new(const struct summary *summary, const struct callee_names *callees,
					  struct lines_block *lines);

/* Adds a code that has bytes: whole, or else only its sampled instructions. Returns the number of instructions. */
size_t listings_block_add(struct listings_block *block, uint32_t code, bool is_whole);

/* Frees `block`. */
json_t *listings_block_finish(struct listings_block *block);
