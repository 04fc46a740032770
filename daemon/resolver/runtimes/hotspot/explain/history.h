/* The history of a hot method's compilations: how often it was recompiled during the trial, and what its MethodData has
 * counted since the JVM started, which is uncommon traps and discarded compilations.
 *
 * A recompilation is an nmethod that replaces one of the same Method, tier and entry bci. Only nmethods with samples
 * are seen, so the count is a lower bound. Follows oops/methodData.hpp and runtime/deoptimization.cpp. */
#pragma once

#include "daemon/resolver/runtimes/hotspot/explain/hot_nmethod.h"

/* Call it for each sample in an nmethod, once blob->samples includes that. */
void history_count_sample(struct method_cache *methods, const struct blob *blob);

/* From now on the MethodData of the nmethod's method is read. */
void history_explain(struct hot_nmethod *nmethod);

/* Gives every sampled nmethod's code the latest history of its method. */
void history_flush(struct method_cache *methods);

/* Forgets the compilations whose code is not marked. */
void history_collect(struct vm *vm, struct marks *marks);
