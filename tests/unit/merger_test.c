/* Profiles that replayed resolvers wrote, through the merger and into the client. */
#include "tests/unit/test.h"

#include "common/bounds.h"
#include "tests/unit/replay.h"

#define FIRST ((uint64_t)(uintptr_t)test_random)
#define SECOND ((uint64_t)(uintptr_t)test_damage)

/* A resolver's profile of this program, with a sample of weight 10 in one function each step_ns. */
static void make_part(uint64_t address, unsigned samples, uint64_t step_ns, byte_vec *ret)
{
	struct resolver *resolver = replay_begin("worker");
	for (unsigned i = 0; i < samples; i++)
		replay_sample(resolver, i * step_ns, address, 10);
	replay_end(resolver, samples * step_ns, ret);
}

static void add_part(struct merger *merger, uint64_t number, uint64_t address, unsigned samples, uint64_t step_ns)
{
	_cleanup_vec_ byte_vec part = { 0 };
	make_part(address, samples, step_ns, &part);
	replay_part(merger, number, cursor_of(part.items, part.count));
}

static struct profile *merge(struct merger *merger)
{
	_cleanup_vec_ byte_vec sum = { 0 };
	replay_merge(merger, (struct checkpoint_record){ 100 * NS_PER_S, { { .lost = 7, .precise = 2 } } }, &sum);
	struct profile *profile = replay_open(cursor_of(sum.items, sum.count), 1);
	assert_non_null(profile);
	return profile;
}

static uint64_t samples_in(const struct profile *profile, const char *method, uint64_t before_ns)
{
	const Hotasm__Profile *data = replay_message(profile);
	uint64_t samples = 0;
	for (size_t row = 0; row < data->n_count_stacks; row++) {
		const Hotasm__Code *code =
			data->codes[data->location_codes[data->stack_locations[data->count_stacks[row]]]];
		if (streq(profile_method(profile, code->method), method) &&
		    data->count_buckets[row] * data->bucket_ns < before_ns)
			samples += data->count_samples[row];
	}
	return samples;
}

static size_t codes_of(const struct profile *profile, const char *method)
{
	size_t count = 0;
	for (size_t i = 0; i < profile->codes.count; i++)
		count += streq(profile_method(profile, profile_code(profile, i)->method), method);
	return count;
}

TEST(a_single_part_is_reported_as_it_would_be_alone)
{
	_cleanup_(merger_freep) struct merger *merger = replay_merger_new(1);
	_cleanup_vec_ byte_vec part = { 0 }, sum = { 0 };
	make_part(FIRST, 50, NS_PER_MS, &part);
	replay_part(merger, 0, cursor_of(part.items, part.count));
	replay_merge(merger, (struct checkpoint_record){ 50 * NS_PER_MS, .is_last = true }, &sum);
	_cleanup_free_ char *alone = replay_render(&part, &VIEW_DEFAULTS);
	_cleanup_free_ char *merged = replay_render(&sum, &VIEW_DEFAULTS);
	assert_contains(alone, "test_random");
	/* The merger of these tests has stacks, whose tables come last. */
	*strstr(alone, "Hottest Regions") = '\0';
	assert_true(strlen(alone) > 300);
	assert_contains(merged, alone);
}

TEST(a_thousand_parts_share_one_code_for_a_function)
{
	_cleanup_(merger_freep) struct merger *merger = replay_merger_new(1);
	_cleanup_vec_ byte_vec part = { 0 };
	make_part(FIRST, 3, NS_PER_MS, &part);
	add_part(merger, 0, SECOND, 5, NS_PER_MS);
	for (uint64_t number = 1; number <= 1000; number++)
		replay_part(merger, 2 * number, cursor_of(part.items, part.count));
	_cleanup_(profile_freep) struct profile *profile = merge(merger);
	assert_int_equal(samples_in(profile, "test_random", UINT64_MAX), 3000);
	assert_int_equal(samples_in(profile, "test_damage", UINT64_MAX), 5);
	assert_int_equal(codes_of(profile, "test_random"), 1);
	assert_int_equal(codes_of(profile, "[kernel]"), 0);
	assert_int_equal(profile->data->n_threads, 1001);
	assert_int_equal(profile->data->events[0]->lost, 7);
	assert_int_equal(profile->data->elapsed_ns, 100 * NS_PER_S);
	assert_int_equal(profile->data->n_warnings, 0);
}

TEST(a_function_with_other_bytes_stays_apart)
{
	_cleanup_(merger_freep) struct merger *merger = replay_merger_new(1);
	_cleanup_vec_ byte_vec part = { 0 };
	make_part(FIRST, 3, NS_PER_MS, &part);
	replay_part(merger, 0, cursor_of(part.items, part.count));
	uint8_t *bytes = memmem(part.items, part.count, (const void *)FIRST, 16);
	assert_non_null(bytes);
	bytes[15] ^= 1;
	replay_part(merger, 1, cursor_of(part.items, part.count));
	_cleanup_(profile_freep) struct profile *profile = merge(merger);
	assert_int_equal(codes_of(profile, "test_random"), 2);
}

TEST(a_later_part_replaces_the_one_with_its_number)
{
	_cleanup_(merger_freep) struct merger *merger = replay_merger_new(1);
	for (unsigned samples = 0; samples < 3; samples++) {
		add_part(merger, 1, FIRST, samples, NS_PER_MS);
		_cleanup_(profile_freep) struct profile *profile = merge(merger);
		assert_int_equal(samples_in(profile, "test_random", UINT64_MAX), samples);
	}
}

TEST(parts_with_different_buckets_keep_their_times)
{
	_cleanup_(merger_freep) struct merger *merger = replay_merger_new(1);
	add_part(merger, 0, FIRST, 100, NS_PER_S);
	add_part(merger, 1, SECOND, 100, 100 * NS_PER_MS);
	_cleanup_(profile_freep) struct profile *profile = merge(merger);
	assert_int_equal(profile->data->bucket_ns, 400 * NS_PER_MS);
	assert_int_equal(samples_in(profile, "test_random", 4 * NS_PER_S), 4);
	assert_int_equal(samples_in(profile, "test_damage", 4 * NS_PER_S), 40);
}

TEST(a_damaged_part_is_left_out_with_a_warning_and_never_harms_another)
{
	_cleanup_(merger_freep) struct merger *merger = replay_merger_new(1);
	_cleanup_vec_ byte_vec good = { 0 };
	add_part(merger, 0, FIRST, 5, NS_PER_MS);
	make_part(SECOND, 5, NS_PER_S, &good);
	size_t left_out = 0;
	for (int i = 0; i < 1000; i++) {
		_cleanup_vec_ byte_vec bytes = { 0 };
		vec_append(&bytes, good.items, good.count);
		test_damage(&bytes);
		replay_part(merger, 1, cursor_of(bytes.items, bytes.count));
		_cleanup_(profile_freep) struct profile *profile = merge(merger);
		assert_true(samples_in(profile, "test_random", UINT64_MAX) >= 5);
		if (profile->data->n_warnings == 0 ||
		    !streq(profile_string(profile, profile->data->warnings[0]->code), "missing-part"))
			continue;
		left_out++;
		assert_int_equal(samples_in(profile, "test_damage", UINT64_MAX), 0);
	}
	assert_in_range(left_out, 100, 999);
}

static struct profile *merge_within(uint64_t limit_bytes)
{
	_cleanup_free_ struct setup_record *setup = xcalloc(1, sizeof(*setup));
	setup->limits.resolver_bytes = limit_bytes;
	setup->event_count = 1;
	_cleanup_(merger_freep) struct merger *merger = merger_new(setup);
	add_part(merger, 0, FIRST, 5, NS_PER_MS);
	return merge(merger);
}

TEST(a_part_that_does_not_fit_is_missing_until_the_limit_is_raised)
{
	_cleanup_(profile_freep) struct profile *tight = merge_within(100);
	assert_int_equal(tight->warnings.count, 1);
	assert_string_equal(tight->warnings.items[0].code, "missing-part");
	assert_contains(tight->warnings.items[0].message, "\"resolver-memory\". An administrator can raise it");
	_cleanup_(profile_freep) struct profile *raised = merge_within(GIB);
	assert_int_equal(raised->warnings.count, 0);
	assert_int_equal(samples_in(raised, "test_random", UINT64_MAX), 5);
}
