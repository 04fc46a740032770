/* Large profiles of made-up code, through the writer and the merger and into the client. */
#include "tests/unit/test.h"

#include "client/analysis/code/listing.h"
#include "daemon/resolver/profile/profile_sum.h"
#include "daemon/resolver/profile/profile_writer.h"
#include "tests/unit/replay.h"

#define CODE_BYTES 4096
#define SMALL_CODES (SMALL_PROFILE_CODE_BYTES / CODE_BYTES)
#define LARGE_CODES 1500
#define BASE 0x10000000ULL
#define CALLEE (BASE - 0x100000)
#define LINE_BYTES 32

/* Code N is the method "mN". Its instructions have random operands, so they can be misread in many ways. */
struct program {
	struct catalog catalog;
	struct counts counts;
	byte_vec lengths; /* for each byte of all the code, that of the instruction which begins there, or 0 */
};

static void program_clear(struct program *program)
{
	catalog_clear(&program->catalog);
	counts_clear(&program->counts);
	vec_free(&program->lengths);
}

static void add_instruction(struct program *program, struct code *code)
{
	static const struct {
		const char *opcode;
		uint8_t length;
	} forms[] = { { "\xe8", 5 }, { "\x48\xb8", 10 }, { "\x05", 5 },     { "\x48\x8b\x83", 7 },
		      { "\x50", 1 }, { "\x31\xc0", 2 },  { "\xc7\x43", 7 }, { "\xc3", 1 } };
	size_t at = code->data.count,
	       form = at + 10 > CODE_BYTES ? ARRAY_SIZE(forms) - 1 : test_random(ARRAY_SIZE(forms));
	vec_append(&code->data, forms[form].opcode, strlen(forms[form].opcode));
	while (code->data.count < at + forms[form].length)
		vec_add(&code->data, (uint8_t)test_random(256));
	if (form == 0)
		memcpy(code->data.items + at + 1, &(uint32_t){ (uint32_t)(CALLEE - (code->address + at + 5)) }, 4);
	program->lengths.items[code->address - BASE + at] = forms[form].length;
}

static void program_init(struct program *program, size_t code_count)
{
	struct catalog *catalog = &program->catalog;
	catalog_init(catalog, DEFAULT_NAME_BYTES);
	counts_init(&program->counts);
	vec_at(&program->lengths, code_count * CODE_BYTES);
	for (size_t i = 0; i < code_count; i++) {
		_cleanup_free_ char *name = xasprintf("m%zu", i);
		struct code *code = catalog_add_code(catalog, "jit", catalog_method(catalog, name, ""),
						     BASE + i * CODE_BYTES, CODE_BYTES);
		code->isa = isa_of_format_1(false);
		code->layout = HOTASM__CODE__LAYOUT__SOLID;
		code->is_sampled = true;
		while (code->data.count < CODE_BYTES)
			add_instruction(program, code);
		for (uint32_t at = 0; at < CODE_BYTES; at += LINE_BYTES)
			code_add_line(code, at,
				      catalog_frame(catalog,
						    (struct inline_frame){ code->method, 0, at / LINE_BYTES + 1, -1 }));
		vec_add(&code->branch_targets,
			{ (int64_t)(CALLEE - code->address), catalog_string(catalog, "callee") });
	}
}

/* Samples the instruction that holds a byte. */
static void sample(struct program *program, size_t code, uint64_t offset, uint64_t samples)
{
	while (program->lengths.items[code * CODE_BYTES + offset] == 0)
		offset--;
	uint32_t location = catalog_location(&program->catalog, program->catalog.codes.items[code], offset);
	counts_add(&program->counts, 0,
		   (struct count_row){ .thread = 1,
				       .stack = stack_table_add(&program->counts.stacks, location, 0),
				       .samples = samples,
				       .weight = samples });
}

/* Code 0 has most of the samples, and every other has three. */
static void sample_widely(struct program *program)
{
	sample(program, 0, 100, 100000);
	for (size_t code = 1; code < program->catalog.codes.count; code++)
		for (int i = 0; i < 3; i++)
			sample(program, code, test_random(CODE_BYTES), 1);
}

static struct profile *open_compressed(const byte_vec *compressed)
{
	Hotasm__Trial trial = HOTASM__TRIAL__INIT;
	trial.n_events = 1;
	trial.events = (char *[]){ "cycles" };
	_cleanup_vec_ byte_vec file = { 0 };
	profile_file_make(&trial, cursor_of(compressed->items, compressed->count), &file);
	struct failure failure;
	struct profile *profile = NULL;
	assert_int_equal(profile_parse(cursor_of(file.items, file.count), &profile, &failure), 0);
	return profile;
}

static const struct setup_record usual = { .event_count = 1 },
				 keeping_all = { .event_count = 1, .keeps_whole_code = true };

static struct profile *write_profile(struct program *program, const struct setup_record *setup, bool is_part)
{
	struct process_label processes[2] = { 0 };
	struct thread threads[2] = { [1].process = 1 };
	_cleanup_vec_ byte_vec compressed = { 0 };
	profile_write(&program->catalog, &program->counts, &(process_label_vec){ processes, 2 },
		      &(thread_vec){ threads, 2 }, &(struct checkpoint_record){ NS_PER_S, .is_part = is_part }, setup,
		      &compressed);
	return open_compressed(&compressed);
}

static size_t count_cut(const struct profile *profile)
{
	size_t count = 0;
	vec_foreach(code, &profile->codes)
		count += code->is_cut;
	return count;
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
	assert_int_equal(samples, 3 * (LARGE_CODES - 1));
	assert_in_range(with_lead, windows * 4 / 5, windows);
	summary_free(summary);
}

TEST(windows_of_cold_code_list_only_true_instructions_with_their_lines_and_targets)
{
	_cleanup_(program_clear) struct program program = { 0 };
	program_init(&program, LARGE_CODES);
	sample_widely(&program);
	_cleanup_(profile_freep) struct profile *profile = write_profile(&program, &usual, false);
	assert_int_equal(count_cut(profile), LARGE_CODES - 1);
	check_windows(&program, profile);
	assert_in_range(profile->frame_count, LARGE_CODES, program.catalog.frames.count / 5);
}

TEST(a_small_profile_keeps_its_cold_code_whole_and_so_does_whole_code)
{
	for (size_t extra = 0; extra < 2; extra++) {
		_cleanup_(program_clear) struct program program = { 0 };
		program_init(&program, SMALL_CODES + extra);
		sample_widely(&program);
		_cleanup_(profile_freep) struct profile *profile = write_profile(&program, &usual, false);
		_cleanup_(profile_freep) struct profile *whole = write_profile(&program, &keeping_all, false);
		assert_int_equal(count_cut(profile), extra ? SMALL_CODES : 0);
		assert_int_equal(count_cut(whole), 0);
	}
}

TEST(a_warm_method_stays_whole_in_all_its_compilations)
{
	_cleanup_(program_clear) struct program program = { 0 };
	program_init(&program, 2 * SMALL_CODES);
	program.catalog.codes.items[2]->method = program.catalog.codes.items[1]->method;
	sample(&program, 0, 100, 100000 - 199);
	sample(&program, 1, 100, 99);
	sample(&program, 2, 100, 1);
	sample(&program, 3, 100, 99);
	_cleanup_(profile_freep) struct profile *profile = write_profile(&program, &usual, false);
	assert_int_equal(count_cut(profile), 1);
	assert_true(profile_code(profile, 3)->is_cut);
}

TEST(the_hottest_region_stays_whole_where_no_method_is_warm)
{
	_cleanup_(program_clear) struct program program = { 0 };
	program_init(&program, LARGE_CODES);
	for (size_t code = 0; code < LARGE_CODES; code++) {
		sample(&program, code, 1000, code == 77 ? 2 : 3);
		sample(&program, code, code == 77 ? 1020 : 3000, 2);
	}
	_cleanup_(profile_freep) struct profile *profile = write_profile(&program, &usual, false);
	assert_int_equal(count_cut(profile), LARGE_CODES - 1);
	assert_int_equal(profile_code(profile, 77)->bytes.left, CODE_BYTES);
}

TEST(the_merger_cuts_the_cold_code_of_whole_parts_and_keeps_the_windows_of_others)
{
	_cleanup_(program_clear) struct program program = { 0 };
	program_init(&program, LARGE_CODES);
	sample_widely(&program);
	for (int is_part = 0; is_part < 2; is_part++) {
		_cleanup_(profile_freep) struct profile *part = write_profile(&program, &usual, is_part);
		assert_int_equal(count_cut(part), is_part ? 0 : LARGE_CODES - 1);
		_cleanup_(profile_sum_freep) struct profile_sum *sum = profile_sum_new();
		assert_int_equal(profile_sum_add(sum, replay_message(part)), 0);
		_cleanup_vec_ byte_vec compressed = { 0 };
		profile_sum_write(sum, &(struct checkpoint_record){ NS_PER_S }, &usual, &compressed);
		_cleanup_(profile_freep) struct profile *profile = open_compressed(&compressed);
		check_windows(&program, profile);
	}
}

TEST(a_window_must_be_cut_from_an_earlier_code_that_is_no_window)
{
	_cleanup_(program_clear) struct program program = { 0 };
	program_init(&program, 2 * SMALL_CODES);
	sample_widely(&program);
	_cleanup_(profile_freep) struct profile *profile = write_profile(&program, &usual, false);
	uint32_t count = (uint32_t)profile->codes.count;
	Hotasm__Profile *message = replay_message(profile);
	const uint32_t bad[] = { count - 1, count, count + 1, UINT32_MAX };
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		message->codes[count - 1]->cut_from = bad[i];
		assert_string_equal(profile_check(message, 1), "code");
	}
}

TEST(packed_counts_come_back_as_they_were_added)
{
	_cleanup_(counts_clear) struct counts counts;
	counts_init(&counts);
	struct count_row rows[MAX_BUCKETS];
	for (uint32_t i = 0; i < MAX_BUCKETS; i++) {
		rows[i] = (struct count_row){ i,
					      (uint32_t)test_random(2),
					      UINT32_MAX >> test_random(32),
					      (uint16_t)test_random(2),
					      (uint16_t)test_random(2),
					      test_random(2),
					      UINT64_MAX >> test_random(64),
					      (uint32_t)test_random(2) };
		counts_add(&counts, i * FIRST_BUCKET_NS, rows[i]);
	}
	struct count_reader reader = counts_read(&counts);
	struct count_row row;
	for (size_t i = 0; i < MAX_BUCKETS; i++) {
		assert_true(count_reader_next(&reader, &row));
		assert_memory_equal(&row, &rows[i], offsetof(struct count_row, java_state) + sizeof(row.java_state));
	}
	assert_false(count_reader_next(&reader, &row));
}
