/* Makes sanitized text fit a number of a terminal's columns, by cutting it or by wrapping it. */
#pragma once

#include "common/base.h"

/* A copy of text with "…" in place of as much of its middle as does not fit. It keeps more of the end, where a
 * qualified name says most. The caller frees it. */
char *text_fit(const char *text, size_t width);

/* The bytes of text that go on its first row. A row ends at a space if it can, and if it can not inside a quoted
 * command. The result is 0 only for an empty text. */
size_t text_fit_row(const char *text, size_t width);
