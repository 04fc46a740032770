/* A mark-and-sweep collection of the catalog. Whoever needs a row marks it, which marks all that the row refers to, and
 * marks_sweep() frees the rest. Later rows get the freed ids, so one that outlived its row would give a wrong name.
 * Hence the rule for everything that holds an id, a `struct code` or a string's text across a collection: it either
 * marks it, or lets go of it unless it is marked. A mark is never taken back, so both are safe in any order.
 *
 * Nothing may be added to the catalog between marks_init() and marks_sweep(). */
#pragma once

#include "daemon/resolver/profile/catalog.h"

struct marks {
	struct catalog *catalog;
	bool *strings, *methods, *caveats, *frames, *codes, *locations; /* by id */
	const uint64_t *code_samples; /* by id, the samples that are left; NULL unless epochs have been dropped */
};

/* Starts with the warnings and the program's path marked. */
void marks_init(struct marks *marks, struct catalog *catalog);

void marks_keep_string(struct marks *marks, uint32_t id);
void marks_keep_method(struct marks *marks, uint32_t id);
void marks_keep_frame(struct marks *marks, uint32_t id);
void marks_keep_code(struct marks *marks, const struct code *code);
void marks_keep_location(struct marks *marks, uint32_t id);

/* `code` may be NULL. */
static inline bool marks_has_code(const struct marks *marks, const struct code *code)
{
	return code && marks->codes[code->id];
}

/* These empty a cache of what is not marked. Its values are `struct code` pointers, or location ids plus 1. */
void marks_filter_codes(const struct marks *marks, struct map *cache);
void marks_filter_locations(const struct marks *marks, struct map *cache);

/* Frees every row without a mark, and the marks. */
void marks_sweep(struct marks *marks);
