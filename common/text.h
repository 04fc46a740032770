/* Names from a target are bytes. These functions make them safe to show. */
#pragma once

#include "common/base.h"

/* Whether text is valid UTF-8 with no character that controls a terminal, breaks a line or reorders text. */
bool text_is_sanitized(const char *text);

/* A plain copy of text, with \xNN for each offending byte. Plain text comes back unchanged. The caller frees it. */
char *text_sanitize(const char *text);

/* The columns that plain text takes on a UTF-8 terminal, whatever the user's locale. */
size_t text_width(const char *text);
