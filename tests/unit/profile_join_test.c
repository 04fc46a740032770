/* Ranges that are joined in the client, against the profile that the resolver writes of all of them. */
#include "tests/unit/test.h"

#include "client/profile/profile_join.h"
#include "common/map.h"
#include "tests/unit/wide_program.h"

#define RANGE_NS (1030 * NS_PER_MS) /* so that ranges end within a bucket */
#define RANGES 4

static struct profile *end_range(struct program *program, size_t index)
{
	epochs_seal(&program->epochs, (index + 1) * RANGE_NS, BOUNDARY_LASTING);
	return program_write(program, profile_writer_write, index * RANGE_NS);
}

static struct profile *join_and_free(struct profile **parts, size_t count)
{
	struct profile *joined = NULL;
	struct failure failure;
	assert_int_equal(profile_join(parts, count, &joined, &failure), 0);
	for (size_t i = 0; i < count; i++)
		profile_free(parts[i]);
	return joined;
}

/* Checks each count's name, line and bytes against the program, and adds up its samples by address and time. */
static void tally(const struct program *program, const struct profile *profile, struct map *ret)
{
	for (size_t row = 0; row < profile->count_rows; row++) {
		struct profile_count count = profile_count(profile, row);
		struct profile_location place = profile_location(profile, profile_stack(profile, count.stack).location);
		const struct profile_code *code = profile_code(profile, place.code);
		uint64_t at = code->address + place.offset - BASE;
		const struct code *truth = program->catalog.codes.items[at / CODE_BYTES];
		_cleanup_free_ char *name = xasprintf("m%zu", (size_t)(at / CODE_BYTES));
		assert_string_equal(profile_method(profile, code->method), name);
		assert_int_equal(profile_frame(profile, place.frame).line, at % CODE_BYTES / LINE_BYTES + 1);
		if (code->bytes.left > 0) {
			assert_memory_equal(code->bytes.at, truth->data.items + (code->address - truth->address),
					    code->bytes.left);
			assert_int_equal(profile_code_frame(code, place.offset), place.frame);
		}
		uint64_t time = profile->time.first_bucket_ns + count.bucket * profile->bucket_ns + count.epoch;
		map_put(ret, at, time, map_get(ret, at, time) + count.samples);
	}
}

TEST(joined_ranges_have_each_sample_at_its_instruction_and_time_whichever_code_each_has_cut)
{
	_cleanup_(program_clear) struct program program = { 0 };
	program_init(&program, LARGE_CODES);
	struct profile *parts[RANGES];
	for (size_t i = 0; i < RANGES; i++) {
		program_sample_widely(&program);
		program_sample(&program, i + 1, 2000, 5000);
		parts[i] = end_range(&program, i);
	}
	profile_free(parts[0]);
	_cleanup_(profile_freep) struct profile *joined = join_and_free(parts + 1, RANGES - 1);
	_cleanup_(profile_freep) struct profile *whole = program_write(&program, profile_writer_write, RANGE_NS);
	assert_int_equal(joined->time.start_ns, RANGE_NS);
	assert_int_equal(joined->time.end_ns, RANGES * RANGE_NS);
	assert_int_equal(joined->threads.count, 1);
	assert_int_equal(joined->processes.count, 1);

	_cleanup_(map_clear) struct map expected = { 0 }, found = { 0 };
	tally(&program, whole, &expected);
	tally(&program, joined, &found);
	assert_true(expected.count > LARGE_CODES);
	assert_int_equal(found.count, expected.count);
	map_foreach(slot, &expected)
		assert_int_equal(map_get(&found, slot->a, slot->b), slot->value);

	/* Each function is there once, and whole if it was hot in any of the ranges. */
	size_t functions = 0, windows = 0;
	vec_foreach(code, &joined->codes) {
		size_t number = (code->address - BASE) / CODE_BYTES;
		functions += !code->whole;
		windows += code->whole != NULL;
		assert_int_equal(profile_code_is_cold(code), number == 1 || number > RANGES);
	}
	assert_int_equal(functions, LARGE_CODES);
	assert_true(windows > LARGE_CODES);
}

TEST(a_single_sample_does_not_keep_a_method_whole_in_a_short_range)
{
	_cleanup_(program_clear) struct program program = { .totals.is_range = true };
	program_init(&program, WARM_CODE_SHARE / 2);
	for (size_t code = 0; code < program.catalog.codes.count; code++)
		program_sample(&program, code, 2000, code < 2 ? 3 : 1);
	_cleanup_(profile_freep) struct profile *range = end_range(&program, 0);
	assert_true(range->codes.count >= program.catalog.codes.count);
	vec_foreach(code, &range->codes)
		assert_int_equal(profile_code_is_cold(code), code->address >= BASE + 2ULL * CODE_BYTES);
}

static struct profile *join_around_a_patch(struct program *program, const char *detail)
{
	program_init(program, 1);
	struct code *code = program->catalog.codes.items[0];
	code->detail = catalog_string(&program->catalog, detail);
	struct profile *parts[2];
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		code->data.items[100] = (uint8_t)i;
		program_sample(program, 0, 0, 10);
		parts[i] = end_range(program, i);
	}
	return join_and_free(parts, ARRAY_SIZE(parts));
}

TEST(joined_ranges_keep_changed_code_apart_unless_it_is_one_compilation)
{
	_cleanup_(program_clear) struct program replaced = { 0 }, patched = { 0 };
	_cleanup_(profile_freep) struct profile *two = join_around_a_patch(&replaced, "");
	assert_int_equal(two->count_rows, 2);
	for (size_t row = 0; row < two->count_rows; row++) {
		struct profile_count count = profile_count(two, row);
		assert_int_equal(profile_code_at(two, profile_stack(two, count.stack).location)->bytes.at[100],
				 count.epoch);
	}
	_cleanup_(profile_freep) struct profile *one = join_around_a_patch(&patched, "compile id 7");
	assert_int_equal(one->codes.count, 1);
	assert_int_equal(profile_code(one, 0)->bytes.at[100], 1);
}

TEST(joined_ranges_leave_out_a_pause_and_may_be_empty)
{
	_cleanup_(program_clear) struct program program = { 0 };
	program_init(&program, 1);
	struct profile *parts[4] = { program_open(cursor_of(NULL, 0)) };
	program_sample(&program, 0, 0, 1);
	parts[1] = end_range(&program, 0);
	epochs_pause(&program.epochs, RANGE_NS);
	parts[2] = end_range(&program, 1);
	epochs_resume(&program.epochs, 2 * RANGE_NS);
	program_sample(&program, 0, 0, 1);
	parts[3] = end_range(&program, 2);
	_cleanup_(profile_freep) struct profile *joined = join_and_free(parts, ARRAY_SIZE(parts));
	assert_int_equal(joined->elapsed_ns, 2 * RANGE_NS);
	assert_int_equal(joined->time.paused_ns, RANGE_NS);
	assert_int_equal(joined->count_rows, 2);

	parts[0] = program_open(cursor_of(NULL, 0));
	_cleanup_(profile_freep) struct profile *empty = join_and_free(parts, 1);
	assert_false(empty->has_checkpoint);
}
