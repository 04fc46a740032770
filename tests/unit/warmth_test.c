/* When the native and perf-map runtimes decode a function. */
#include "tests/unit/test.h"

#include "common/bounds.h"
#include "daemon/resolver/runtimes/warmth.h"

/* The sample at which a new code gets a decoding, or 0 if none of its first 1,000 brings it. It must come only once. */
static unsigned sample_that_brings(struct resolver_context *context, enum decoding decoding)
{
	struct code code = { .size = 100 };
	unsigned found = 0;
	for (unsigned sample = 1; sample <= 1000; sample++) {
		if (!(warmth_count_sample(context, &code) & decoding))
			continue;
		assert_int_equal(found, 0);
		found = sample;
	}
	return found;
}

TEST(a_small_program_is_decoded_at_once_and_a_wide_one_by_its_shares)
{
	struct resolver_context context = { .event_samples = 5000 };
	assert_int_equal(sample_that_brings(&context, DECODING_TARGETS), 1);
	assert_int_equal(sample_that_brings(&context, DECODING_OPERANDS), 1);

	warmth_count_sample(&context, &(struct code){ .size = SMALL_PROFILE_CODE_BYTES });
	assert_int_equal(sample_that_brings(&context, DECODING_TARGETS), 5);
	assert_int_equal(sample_that_brings(&context, DECODING_OPERANDS), 25);
	context.event_samples = 1000000;
	assert_int_equal(sample_that_brings(&context, DECODING_TARGETS), 64);
	assert_int_equal(sample_that_brings(&context, DECODING_OPERANDS), 64);

	context.keeps_whole_code = true;
	context.explained_bytes = SMALL_PROFILE_CODE_BYTES;
	assert_int_equal(sample_that_brings(&context, DECODING_TARGETS), 1);
	assert_int_equal(sample_that_brings(&context, DECODING_OPERANDS), 8);
	context.catalog.omits_instructions = true;
	assert_int_equal(sample_that_brings(&context, DECODING_ALL), 0);
}
