/* Reads a made-up heap of V8, while it changes as under the collector. */

#include "common/os/clock.h"
#include "tests/unit/made_up_v8.h"
#include "tests/unit/test.h"

#define WITH_V8(v8) _cleanup_(made_up_v8_freep) struct made_up_v8 *v8 = made_up_v8_new()
#define IN_OUTER "turbofan outer:4:15"
#define IN_INNER "turbofan inner:2:15"

static uint32_t sample_at(struct made_up_v8 *v8, uint64_t address, uint64_t time_ns)
{
	return v8_locate_code(&v8->locator, address, time_ns, false);
}

static const char *name_at(struct made_up_v8 *v8, uint64_t address, uint64_t time_ns)
{
	return made_up_v8_describe(v8, sample_at(v8, address, time_ns));
}

/* Has the reader notice what has happened, so that later samples are sure to come after it. */
static void catch_up(struct made_up_v8 *v8)
{
	assert_non_null(v8_isolate_at(&v8->locator.isolates, MADE_UP_BASE, now_ns()));
}

TEST(each_tier_of_v8_leads_to_its_function_and_line)
{
	WITH_V8(v8);
	assert_string_equal(name_at(v8, v8->turbofan + 15, now_ns()), IN_OUTER);
	assert_string_equal(name_at(v8, v8->turbofan + 16, now_ns()), "turbofan inner:3:2 < outer:5:3");
	assert_string_equal(name_at(v8, v8->sparkplug + 31, now_ns()), "sparkplug inner:2:15");
	assert_string_equal(name_at(v8, v8->sparkplug + 32, now_ns()), "sparkplug inner:3:2");
	const char *expected[] = { "interpreter inner:2:15", "interpreter inner:2:15", "interpreter inner:3:2", "" };
	const int32_t offsets[] = { -1, 5, 6, 7 };
	for (size_t i = 0; i < ARRAY_SIZE(offsets); i++)
		assert_string_equal(made_up_v8_describe(v8, v8_locate_bytecode(&v8->locator, v8->bytecode_array,
									       offsets[i], 0, now_ns())),
				    expected[i]);
	assert_int_equal(v8_locate_bytecode(&v8->locator, v8->inner, 0, 0, now_ns()), NO_LOCATION);
}

TEST(across_a_collection_only_v8_code_that_is_seen_on_both_sides_is_named)
{
	WITH_V8(v8);
	uint64_t replaced = made_up_v8_optimize(v8, v8->outer, 2, 0);
	assert_string_equal(name_at(v8, v8->turbofan, now_ns()), IN_OUTER);
	assert_string_equal(name_at(v8, replaced, now_ns()), IN_OUTER);
	uint64_t sampled_ns = now_ns();
	made_up_v8_collect(v8, true);
	made_up_v8_optimize(v8, v8->inner, 3, replaced);
	assert_string_equal(name_at(v8, v8->turbofan, sampled_ns), IN_OUTER);
	assert_string_equal(name_at(v8, replaced, sampled_ns), UNKNOWN_NAME);
	assert_string_equal(name_at(v8, v8->sparkplug, sampled_ns), UNKNOWN_NAME);
	assert_string_equal(name_at(v8, replaced, now_ns()), IN_INNER);
}

TEST(dead_v8_code_does_not_name_what_overwrites_it)
{
	WITH_V8(v8);
	sample_at(v8, v8->turbofan, now_ns());
	uint64_t sampled_ns = now_ns();
	made_up_v8_collect(v8, true);
	assert_string_equal(made_up_v8_describe(v8, v8_locate_code(&v8->locator, v8->turbofan, sampled_ns, true)),
			    IN_OUTER);
	assert_non_null(v8_peek_code(&v8->locator, v8->turbofan, now_ns()));
	made_up_v8_optimize(v8, v8->inner, 2, v8->turbofan);
	assert_string_equal(made_up_v8_describe(v8, v8_locate_code(&v8->locator, v8->turbofan, now_ns(), true)),
			    IN_INNER);
}

TEST(new_v8_code_is_not_named_while_a_collection_runs)
{
	WITH_V8(v8);
	sample_at(v8, v8->turbofan, now_ns());
	made_up_v8_collect(v8, false);
	catch_up(v8);
	assert_string_equal(name_at(v8, v8->sparkplug, now_ns()), UNKNOWN_NAME);
	assert_string_equal(name_at(v8, v8->turbofan, now_ns()), IN_OUTER);
}

TEST(a_v8_script_whose_source_is_being_collected_gets_its_lines_later)
{
	WITH_V8(v8);
	uint64_t address = v8->source - 1, map = v8_read_word(&v8->locator.v8, address);
	made_up_v8_write(v8, address, &address, sizeof(address));
	assert_string_equal(name_at(v8, v8->turbofan, now_ns()), UNKNOWN_NAME);
	made_up_v8_write(v8, address, &map, sizeof(map));
	assert_string_equal(name_at(v8, v8->turbofan, now_ns()), IN_OUTER);
}

TEST(v8_code_that_has_moved_keeps_its_row)
{
	WITH_V8(v8);
	uint32_t before = sample_at(v8, v8->turbofan + 20, now_ns());
	made_up_v8_collect(v8, true);
	uint64_t moved = made_up_v8_optimize(v8, v8->outer, 1, 0);
	catch_up(v8);
	assert_int_equal(sample_at(v8, moved + 20, now_ns()), before);
}

TEST(a_worker_in_the_memory_of_an_earlier_one_gets_none_of_its_names)
{
	WITH_V8(v8);
	sample_at(v8, v8->turbofan, now_ns());
	uint64_t sampled_ns = now_ns(), cell = v8_read_word(&v8->locator.v8, MADE_UP_ISOLATE + 0x100);
	uint64_t cell_map = v8_read_word(&v8->locator.v8, cell - 1), other_cell = MADE_UP_BASE + 0x101;
	made_up_v8_write(v8, other_cell - 1, &cell_map, sizeof(cell_map));
	made_up_v8_write(v8, MADE_UP_ISOLATE + 0x100, &other_cell, sizeof(other_cell));
	made_up_v8_optimize(v8, v8->inner, 1, v8->turbofan);
	assert_string_equal(name_at(v8, v8->turbofan, sampled_ns), UNKNOWN_NAME);
	assert_string_equal(name_at(v8, v8->turbofan, now_ns()), IN_INNER);
}

TEST(frequent_collections_take_back_the_names_from_before_the_first_poll)
{
	WITH_V8(v8);
	made_up_v8_collect(v8, true);
	uint32_t early = sample_at(v8, v8->turbofan, now_ns()), later = sample_at(v8, v8->turbofan, now_ns());
	assert_string_equal(made_up_v8_describe(v8, early), IN_OUTER);
	made_up_v8_collect(v8, true);
	made_up_v8_collect(v8, true);
	sample_at(v8, v8->turbofan, now_ns());
	assert_string_equal(made_up_v8_describe(v8, early), UNKNOWN_NAME);
	assert_string_equal(made_up_v8_describe(v8, later), IN_OUTER);
}

TEST(known_v8_code_is_still_named_after_its_process_has_ended)
{
	WITH_V8(v8);
	catch_up(v8);
	sample_at(v8, v8->turbofan, now_ns());
	uint64_t sampled_ns = now_ns();
	closep(&v8->process->memory_fd);
	assert_string_equal(name_at(v8, v8->turbofan, sampled_ns), IN_OUTER);
	assert_string_equal(name_at(v8, v8->sparkplug, sampled_ns), UNKNOWN_NAME);
}

TEST(v8_names_outlast_a_collection_of_the_catalog)
{
	WITH_V8(v8);
	uint32_t kept = v8_locate_code(&v8->locator, v8->turbofan, now_ns(), true);
	v8_locate_code(&v8->locator, v8->sparkplug, now_ns(), true);
	struct marks marks;
	marks_init(&marks, &v8->context.catalog);
	marks_keep_location(&marks, kept);
	v8_locator_collect(&v8->locator, &marks);
	marks_sweep(&marks);
	catalog_placeholder(&v8->context.catalog, "takes", "the freed ids", 0);
	assert_string_equal(made_up_v8_describe(v8, v8_locate_code(&v8->locator, v8->sparkplug, now_ns(), true)),
			    "sparkplug inner:2:15");
	assert_string_equal(name_at(v8, v8->turbofan + 16, now_ns()), "turbofan inner:3:2 < outer:5:3");
}

TEST(v8_strings_of_every_shape_are_read_and_a_cyclic_one_is_not)
{
	WITH_V8(v8);
	const uint16_t wide_units[] = { 0x3c0, 0xd83d, 0xde00, 0xd800, 0 };
	uint64_t narrow = made_up_v8_string(v8, 8, 4, "caf\xe9", 4);
	uint64_t wide = made_up_v8_string(v8, 0, ARRAY_SIZE(wide_units), wide_units, sizeof(wide_units));
	uint64_t external = made_up_v8_string(v8, 10, 3, (const uint64_t[]){ 0, narrow - 1 + 16 }, 16);
	uint64_t sliced = made_up_v8_string(v8, 11, 2, (const uint64_t[]){ narrow, 2ULL << 32 }, 16);
	uint64_t thin = made_up_v8_string(v8, 5, ARRAY_SIZE(wide_units), &wide, 8);
	uint64_t left = made_up_v8_string(v8, 9, 5, (const uint64_t[]){ external, sliced }, 16);
	uint64_t whole = made_up_v8_string(v8, 1, 10, (const uint64_t[]){ left, thin }, 16);
	_cleanup_free_ char *text = v8_read_string(&v8->locator.v8, whole, 100);
	assert_string_equal(text, "caff\u00e9\u03c0\U0001f600\ufffd\ufffd");
	_cleanup_free_ char *start = v8_read_string(&v8->locator.v8, whole, 4);
	assert_string_equal(start, "caff");
	made_up_v8_write(v8, left - 1 + 16, &whole, sizeof(whole));
	assert_null(v8_read_string(&v8->locator.v8, whole, 100));
}

TEST(a_damaged_v8_heap_is_read_without_harm)
{
	unsigned named = 0;
	for (int round = 0; round < 200; round++) {
		WITH_V8(v8);
		size_t words = (v8->free - MADE_UP_OBJECTS) / 8;
		for (int i = 0; i < 3; i++) {
			uint64_t value = v8_read_word(&v8->locator.v8, MADE_UP_OBJECTS + 8 * test_random(words));
			value ^= test_random(2) << test_random(64);
			made_up_v8_write(v8, MADE_UP_OBJECTS + 8 * test_random(words), &value, sizeof(value));
		}
		named += starts_with(name_at(v8, v8->turbofan + 16, now_ns()), "turbofan");
		named += starts_with(name_at(v8, v8->sparkplug + 32, now_ns()), "sparkplug");
	}
	assert_in_range(named, 100, 380);
}
