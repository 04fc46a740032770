/* Plays the sampler for a trial with marks, pauses and several resolvers, for a property test and a fuzzer. */
#pragma once

#include "tests/unit/replay.h"

/* Each byte is a step: a sample, a mark, a pause, a resumption, or the start or the end of a resolver. It asserts that
 * the merged profile has every sample once, in the phase and the bucket of its time. Returns how many there were. */
size_t phased_trial_check(struct cursor steps);
