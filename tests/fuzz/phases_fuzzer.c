/* The input is the steps of a trial with marks, pauses and several resolvers; see phased_trial.h. */
#include "tests/fuzz/fuzz.h"

#include "tests/unit/phased_trial.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	phased_trial_check(cursor_of(data, size));
	return 0;
}
