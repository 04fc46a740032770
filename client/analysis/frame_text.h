/* How a place in the source is written in reports. The caller frees each result. */
#pragma once

#include "client/analysis/names/short_names.h"

/* "name (File.c:12)", less the parts that are unknown. `file` is a string id. */
char *frame_text(const struct profile *profile, const char *name, uint32_t file, uint32_t line);

/* A location's innermost frame, followed by ", inlined in outer_method" if it is inlined. */
char *frame_text_at(const struct profile *profile, struct short_names *names, uint32_t location);
