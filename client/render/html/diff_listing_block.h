/* The block of one method's aligned listing, for the page of a diff. diff/model.js has its types. */
#pragma once

#include <jansson.h>

#include "client/render/diff/aligned_words.h"

json_t *diff_listing_block_make(const struct aligned_words *words);
