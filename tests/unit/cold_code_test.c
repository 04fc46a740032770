/* Large profiles of made-up code, through the writer and the merger and into the client. */
#include "tests/unit/test.h"

#include "client/analysis/code/listing.h"
#include "daemon/resolver/profile/profile_sum.h"
#include "daemon/resolver/profile/writer/cold_code.h"
#include "tests/unit/replay.h"
#include "tests/unit/wide_program.h"

#define SMALL_CODES (SMALL_PROFILE_CODE_BYTES / CODE_BYTES)

static const struct setup_record usual = { .event_count = 1 },
				 keeping_all = { .event_count = 1, .keeps_whole_code = true };

static struct profile *write_profile(struct program *program, const struct setup_record *setup, bool is_part)
{
	epochs_seal(&program->epochs, NS_PER_S, BOUNDARY_LASTING);
	program->totals.is_part = is_part;
	program->setup = *setup;
	return program_write(program, profile_writer_write, 0);
}

static size_t count_cut(const struct profile *profile)
{
	size_t count = 0;
	vec_foreach(code, &profile->codes)
		count += !code->whole && strstr(profile_string(profile, code->detail), "--whole-code");
	return count;
}

static const struct profile_code *code_of_count(const struct profile *profile, size_t row)
{
	return profile_code_at(profile, profile_stack(profile, profile_count(profile, row).stack).location);
}

/* Those whose instructions were not kept. */
static uint64_t count_bare_samples(const struct profile *profile)
{
	uint64_t samples = 0;
	for (size_t row = 0; row < profile->count_rows; row++) {
		const struct profile_code *code = code_of_count(profile, row);
		if (code->bytes.left > 0)
			continue;
		assert_string_equal(profile->caveats.items[code->caveat].code, "cold-code");
		assert_contains(profile_string(profile, code->detail), "--whole-code");
		samples += profile_count(profile, row).samples;
	}
	return samples;
}

static const struct profile_code *find_code(const struct profile *profile, uint64_t number)
{
	vec_foreach(code, &profile->codes)
		if (!code->whole && code->address == BASE + number * CODE_BYTES)
			return code;
	return NULL;
}

static void check_instruction(const struct program *program, const struct profile *profile,
			      const struct instruction *instruction)
{
	uint64_t at = instruction->address - BASE;
	assert_int_equal(instruction->bytes.left, program->lengths.items[at]);
	assert_memory_equal(instruction->bytes.at,
			    program->catalog.codes.items[at / CODE_BYTES]->data.items + at % CODE_BYTES,
			    instruction->bytes.left);
	assert_int_equal(profile_frame(profile, instruction->frame).line, at % CODE_BYTES / LINE_BYTES + 1);
	if (instruction->is_call)
		assert_string_equal(instruction->name, "callee");
}

/* Checks all that the windows of a widely sampled program list. */
static void check_windows(const struct program *program, const struct profile *profile)
{
	struct view view = VIEW_DEFAULTS;
	struct summary *summary = summary_new(profile, &view);
	uint64_t samples = 0, windows = 0, with_lead = 0;
	for (uint32_t id = 0; id < profile->codes.count; id++) {
		const struct profile_code *code = profile_code(profile, id);
		if (!code->whole)
			continue;
		/* A client that knows nothing of cold code then decodes only from the samples on. */
		assert_int_equal(code->layout, HOTASM__CODE__LAYOUT__FRAGMENT);
		assert_contains(profile_string(profile, code->detail), "--whole-code");
		struct region region = regions_whole(summary, id);
		_cleanup_(listing_clear) struct listing listing;
		listing_make(summary, &region, &listing);
		vec_foreach(instruction, &listing.instructions) {
			check_instruction(program, profile, instruction);
			samples += instruction->totals ? instruction->totals->samples[0] : 0;
		}
		uint64_t first_sample = code->address + summary->sampled_addresses.items[region.first_address].offset;
		with_lead += first_sample - listing.instructions.items[0].address >= COLD_WINDOW_BYTES * 3 / 4;
		windows++;
	}
	assert_int_equal(samples + count_bare_samples(profile), 3 * (LARGE_CODES - 1));
	assert_in_range(with_lead, windows * 4 / 5, windows);
	summary_free(summary);
}

TEST(windows_of_cold_code_list_only_true_instructions_with_their_lines_and_targets)
{
	_cleanup_(program_clear) struct program program = { 0 };
	program_init(&program, LARGE_CODES);
	program_sample_widely(&program);
	_cleanup_(profile_freep) struct profile *profile = write_profile(&program, &usual, false);
	assert_int_equal(count_cut(profile), LARGE_CODES - 1);
	check_windows(&program, profile);
	_cleanup_(string_table_clear) struct string_table distinct = { 0 };
	for (uint32_t id = 1; id < profile->strings.count; id++)
		assert_int_equal(string_table_add(&distinct, profile_string(profile, id)), id);
	assert_in_range(profile->frame_count, LARGE_CODES, program.catalog.frames.count / 5);
}

TEST(a_small_profile_keeps_its_cold_code_whole_and_so_does_whole_code)
{
	for (size_t extra = 0; extra < 2; extra++) {
		_cleanup_(program_clear) struct program program = { 0 };
		program_init(&program, SMALL_CODES + extra);
		program_sample_widely(&program);
		_cleanup_(profile_freep) struct profile *profile = write_profile(&program, &usual, false);
		_cleanup_(profile_freep) struct profile *whole = write_profile(&program, &keeping_all, false);
		assert_int_equal(count_cut(profile), extra ? SMALL_CODES : 0);
		assert_int_equal(count_cut(whole), 0);
	}
}

TEST(a_profile_for_push_has_the_line_of_each_sample_and_no_instructions)
{
	_cleanup_(program_clear) struct program program = { 0 };
	program_init(&program, 2 * SMALL_CODES);
	program_sample_widely(&program);
	program.catalog.omits_instructions = true;
	struct setup_record setup = { .event_count = 1, .omits_instructions = true };
	_cleanup_(profile_freep) struct profile *profile = write_profile(&program, &setup, false);
	assert_int_equal(profile->codes.count, 2 * SMALL_CODES);
	for (size_t row = 0; row < 2 * SMALL_CODES; row++) {
		uint32_t location = profile_stack(profile, profile_count(profile, row).stack).location;
		assert_int_not_equal(profile_location(profile, location).frame, 0);
		assert_int_equal(code_of_count(profile, row)->bytes.left, 0);
	}
}

TEST(a_warm_method_stays_whole_in_all_its_compilations)
{
	_cleanup_(program_clear) struct program program = { 0 };
	program_init(&program, 2 * SMALL_CODES);
	program.catalog.codes.items[2]->method = program.catalog.codes.items[1]->method;
	program_sample(&program, 0, 100, 100000 - 199 - (2 * SMALL_CODES - 4));
	program_sample(&program, 1, 100, 99);
	program_sample(&program, 2, 100, 1);
	program_sample(&program, 3, 100, 99);
	for (size_t code = 4; code < 2 * SMALL_CODES; code++)
		program_sample(&program, code, 100, 1);
	_cleanup_(profile_freep) struct profile *profile = write_profile(&program, &usual, false);
	assert_int_equal(count_cut(profile), 2 * SMALL_CODES - 3);
	assert_true(find_code(profile, 3)->is_cut);
}

TEST(a_routine_checkpoint_cuts_a_method_that_may_be_warm_by_chance)
{
	_cleanup_(program_clear) struct program program = { 0 };
	program_init(&program, 2 * SMALL_CODES);
	program_sample(&program, 0, 100, 5000 - 63 - (2 * SMALL_CODES - 3));
	program_sample(&program, 1, 100, 32);
	program_sample(&program, 2, 100, 31);
	for (size_t code = 3; code < 2 * SMALL_CODES; code++)
		program_sample(&program, code, 100, 1);
	_cleanup_(profile_freep) struct profile *requested = write_profile(&program, &usual, false);
	assert_int_equal(count_cut(requested), 2 * SMALL_CODES - 3);
	program.totals.is_routine = true;
	_cleanup_(profile_freep) struct profile *routine = write_profile(&program, &usual, false);
	assert_int_equal(count_cut(routine), 2 * SMALL_CODES - 2);
	assert_true(find_code(routine, 2)->is_cut);
}

TEST(the_hottest_region_stays_whole_where_no_method_is_warm)
{
	_cleanup_(program_clear) struct program program = { 0 };
	program_init(&program, LARGE_CODES);
	for (size_t code = 0; code < LARGE_CODES; code++) {
		program_sample(&program, code, 1000, code == 77 ? 2 : 3);
		program_sample(&program, code, code == 77 ? 1020 : 3000, 2);
	}
	_cleanup_(profile_freep) struct profile *profile = write_profile(&program, &usual, false);
	assert_int_equal(count_cut(profile), LARGE_CODES - 1);
	assert_int_equal(find_code(profile, 77)->bytes.left, CODE_BYTES);
}

TEST(the_merger_cuts_the_cold_code_of_whole_parts_and_keeps_the_windows_of_others)
{
	_cleanup_(program_clear) struct program program = { 0 };
	program_init(&program, LARGE_CODES);
	program_sample_widely(&program);
	for (int is_part = 0; is_part < 2; is_part++) {
		_cleanup_(profile_freep) struct profile *part = write_profile(&program, &usual, is_part);
		assert_int_equal(count_cut(part), is_part ? 0 : LARGE_CODES - 1);
		_cleanup_(profile_sum_freep) struct profile_sum *sum = profile_sum_new();
		assert_int_equal(profile_sum_add(sum, replay_message(part)), 0);
		_cleanup_vec_ byte_vec compressed = { 0 };
		profile_sum_write(sum, &(struct checkpoint_record){ NS_PER_S, .time_ns = NS_PER_S }, &usual,
				  (struct boundary_range){ &(struct boundary_record){ 0 }, 1 }, &compressed);
		_cleanup_(profile_freep) struct profile *profile =
			program_open(cursor_of(compressed.items, compressed.count));
		check_windows(&program, profile);
	}
}

TEST(a_window_must_be_cut_from_an_earlier_code_that_is_no_window)
{
	_cleanup_(program_clear) struct program program = { 0 };
	program_init(&program, 2 * SMALL_CODES);
	program_sample_widely(&program);
	_cleanup_(profile_freep) struct profile *profile = write_profile(&program, &usual, false);
	uint32_t count = (uint32_t)profile->codes.count;
	Hotasm__Profile *message = replay_message(profile);
	const uint32_t bad[] = { count - 1, count, count + 1, UINT32_MAX };
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		message->codes[count - 1]->cut_from = bad[i];
		assert_string_equal(profile_check(message, 1), "code");
	}
}

TEST(past_the_budget_only_the_coldest_few_percent_lose_their_instructions)
{
	_cleanup_(program_clear) struct program program = { 0 };
	program_init(&program, LARGE_CODES);
	uint64_t total = 0;
	for (size_t code = 0; code < LARGE_CODES; code++) {
		for (uint64_t at = 500; at < CODE_BYTES; at += 1000) {
			uint64_t samples = code % 2 ? 1 : 2;
			program_sample(&program, code, at, samples);
			total += samples;
		}
	}
	_cleanup_(profile_freep) struct profile *profile = write_profile(&program, &usual, false);
	uint64_t limit = total * MAX_BARE_SAMPLES_PERCENT / 100;
	assert_in_range(count_bare_samples(profile), limit - 1, limit);
	for (size_t row = 0; row < profile->count_rows; row++) {
		struct profile_count count = profile_count(profile, row);
		assert_true(count.samples == 1 || code_of_count(profile, row)->bytes.left > 0);
		assert_int_not_equal(profile_location(profile, profile_stack(profile, count.stack).location).frame, 0);
	}
}

TEST(within_the_budget_every_sample_keeps_its_instructions)
{
	_cleanup_(program_clear) struct program program = { 0 };
	program_init(&program, 2 * SMALL_CODES);
	program_sample_widely(&program);
	_cleanup_(profile_freep) struct profile *profile = write_profile(&program, &usual, false);
	assert_int_equal(count_cut(profile), 2 * SMALL_CODES - 1);
	assert_int_equal(count_bare_samples(profile), 0);
}
