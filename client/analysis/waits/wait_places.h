/* Where a thread of a wall trial waits. Nearly every wait ends in the same few system calls, so a wait is told by the
 * method that asked for it: in Java as java_waits.h has it, and elsewhere by the innermost frame that is neither the C
 * library's nor one of a runtime's means of waiting. */
#pragma once

#include "client/analysis/call_tree.h"

struct wait_place {
	uint32_t method;
	uint32_t file, line; /* a string id and a line number; 0 if unknown */
	bool has_callee;
	uint32_t callee; /* the method that it called in order to wait */
};

/* `node` is one in which samples end. A stack that has nothing but means of waiting gives its innermost frame. */
struct wait_place wait_place_of(const struct call_tree *tree, uint32_t node);
