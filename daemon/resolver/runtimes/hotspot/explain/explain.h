/* Says what an nmethod's instructions are for, in Java's terms. That takes many reads of the JVM, so it is done only
 * for code that proves hot. Each file in this folder explains one kind of thing, and accepts only what the nmethod's
 * own tables confirm. */
#pragma once

#include "daemon/resolver/runtimes/hotspot/blob.h"

/* Replaces the explanations of blob->code, whose bytes must have been copied. If the JVM frees the nmethod meanwhile,
 * the code keeps those that it had. */
void explain_nmethod(struct method_cache *methods, struct blob *blob);
