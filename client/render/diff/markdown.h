/* Puts a target's text into Markdown. On GitHub, only code is safe from becoming markup, a link, a mention or a
 * reference to an issue; escaping with backslashes does not stop the last two. */
#pragma once

#include "common/base.h"

/* Prints any text as a code span, which can stand in a table's cell. Past `max_bytes` of it, the middle is left out. */
void markdown_code(const char *text, size_t max_bytes, FILE *out);
