/* Start-up frames: those with which the C library, a JVM or Go's runtime begins a thread, before its own work.
 *
 * A frame is one only if all its callers are, and if its name and module show that it is the runtime's. So a function
 * of the user's is never one, whatever its name; nor is a runtime's function that the program calls again later. */
#pragma once

#include "client/analysis/call_tree.h"

/* For each node of the tree, whether it is a start-up frame. The caller frees the result. */
bool *start_up_find(const struct call_tree *tree);
