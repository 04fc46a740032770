/* Chooses how much of each code a page lists, and makes the blocks: "codes", which says where each is or why it is not
 * listed, and "listings-1" and so on, hottest first. model/code.js reads them. */
#pragma once

#include "client/render/html/lines_block.h"

void code_blocks_add(const struct summary *summary, struct lines_block *lines, FILE *out);
