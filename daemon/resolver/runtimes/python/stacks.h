/* Puts a sample's Python frames among its native ones, and folds the interpreter's own.
 *
 * Each native call of the eval loop, a "host", runs one group of Python frames, which takes its place. From the
 * innermost group outwards, all the interpreter's native frames go. What the innermost Python frame has called stays,
 * and so do the frames of extensions and the sampled instruction. */
#pragma once

#include "daemon/resolver/runtimes/python/locator.h"
#include "daemon/resolver/runtimes/unwind.h"

enum python_stack {
	PYTHON_STACK_NAMED,
	PYTHON_STACK_NONE,    /* the sample has no Python frames, and its stack is as it was */
	PYTHON_STACK_PARTIAL, /* some are [unknown], since their code objects could not be read */
};

/* Rewrites unwind->locations, which end in the [truncated] marker unless `is_whole`. */
enum python_stack python_stacks_interleave(struct python_locator *locator, const struct python_interpreter *interpreter,
					   struct unwind *unwind, bool is_whole);
