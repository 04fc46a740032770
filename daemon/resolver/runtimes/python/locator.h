/* Turns captured frames into locations of the catalog, and remembers the answers. A function has one code, of no size,
 * and a location in it for each of its lines. */
#pragma once

#include "daemon/resolver/runtimes/python/interpreter.h"

/* All zeroes is an empty one. */
struct python_locator {
	struct map objects; /* struct python_code_object, by address and stamp */
	struct map sites;   /* by object and instruction; see locator.c */
	size_t cached_bytes;
	struct map codes;     /* by method */
	struct map locations; /* ids plus 1, by inline frame */
};

/* Returns 0, or -ENOENT for a frame that has not started, which Python does not show either, or -ESTALE if its code
 * object cannot be read any more. */
int python_locator_locate(struct python_locator *locator, const struct python_interpreter *interpreter,
			  struct process *process, const struct captured_frame *frame, uint32_t *ret);

void python_locator_collect(struct python_locator *locator, const struct marks *marks);
void python_locator_clear(struct python_locator *locator);
