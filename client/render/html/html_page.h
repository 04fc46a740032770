/* Puts one self-contained page together: the markup, styles and modules of client/render/page, and blocks of data. */
#pragma once

#include <jansson.h>

#include "common/base.h"

void html_page_begin(FILE *out);

/* Writes a block and frees it. The page reads it by name, with loadBlock() of model/blocks.js. Each is compressed on
 * its own, so that the page need not unpack what it does not show. */
void html_page_add_block(const char *name, json_t *block, FILE *out);

/* `module` is the one that the page runs, such as "report.js". */
void html_page_end(const char *module, FILE *out);
