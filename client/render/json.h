/* The values that several JSON outputs have in common, built with Jansson. */
#pragma once

#include <jansson.h>

#include "client/analysis/warnings/warnings.h"

#define JSON_FORMAT_VERSION 1
#define JSON_DUMP_FLAGS (JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(12))

json_t *json_count(uint64_t value);
json_t *json_address(uint64_t address);
json_t *json_seconds(uint64_t ns);

/* The trial's strings must be sanitized, since Jansson refuses invalid UTF-8. */
json_t *json_trial(const Hotasm__Trial *trial, uint64_t elapsed_ns, uint64_t skipped_ns);

/* Adds "samples" and "weight" to an object, and returns it. NULL totals count as zeroes. */
json_t *json_with_totals(const struct summary *summary, json_t *object, const struct totals *totals);

json_t *json_warning(const struct report_warning *warning);

/* Appends an inline frame and each frame that it is inlined into, innermost first. */
void json_append_frames(json_t *list, const struct profile *profile, uint32_t innermost, bool is_approximate);

/* Writes a part of a document and frees it. With JSON_EMBED in `flags`, an object goes without its braces. */
void json_write(json_t *value, size_t flags, FILE *out);

/* Prints a whole document and frees it. */
void json_print(json_t *value, FILE *out);
