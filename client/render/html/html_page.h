/* Puts one self-contained page together: the markup, styles and modules of client/render/page, and blocks of data. */
#pragma once

#include <jansson.h>

#include "common/base.h"

/* `blocks` is an object, whose members the page reads by name with loadBlock() of model/blocks.js. Each is compressed
 * on its own, so that the page need not unpack what it does not show. This frees `blocks`.
 * `module` is the one that the page runs, such as "report.js". */
void html_page_print(json_t *blocks, const char *module, FILE *out);
