/* The block of the inline frames that the other blocks refer to, with their source files. model/lines.js reads it. */
#pragma once

#include <jansson.h>

#include "client/analysis/analysis.h"

struct lines_block *lines_block_new(const struct analysis *analysis);

/* Adds a frame of the profile, and returns its number in the page; 0 for frame 0. Frames that differ only in their
 * bytecodes get one number. */
uint32_t lines_block_frame(struct lines_block *lines, uint32_t frame);

/* Adds the frame of the next row of the profile block's sites. */
void lines_block_add_site(struct lines_block *lines, uint32_t frame);

/* Frees `lines`. With --source, the result has the text of each method's lines that were added, and of those between
 * them. The page discloses no more of a file. */
json_t *lines_block_finish(struct lines_block *lines);
