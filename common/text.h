/* Names from a target are arbitrary bytes. Sanitized text is what can be shown safely in a terminal, a page or a log.
 */
#pragma once

#include "common/base.h"

/* Whether text is valid UTF-8 with no character that controls a terminal, breaks a line or reorders text. */
bool text_is_sanitized(const char *text);

/* A sanitized copy of text, with \xNN for each offending byte. Sanitized text comes back unchanged. The caller frees
 * it. */
char *text_sanitize(const char *text);

/* The length of the longest start of UTF-8 text that has at most max_bytes and ends with a whole character. */
size_t text_cut_length(const char *text, size_t max_bytes);

/* The columns that sanitized text takes on a UTF-8 terminal, whatever the user's locale. */
size_t text_width(const char *text);
