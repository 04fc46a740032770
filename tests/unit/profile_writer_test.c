/* Ranges of epochs, and profiles that are extended by later ones. */
#include "tests/unit/test.h"

#include <zstd.h>

#include "daemon/resolver/profile/writer/cold_code.h"
#include "daemon/resolver/profile/writer/compress.h"
#include "tests/unit/replay.h"
#include "tests/unit/wide_program.h"

#define CODES 400
#define HOUR_NS (3600 * NS_PER_S)

static uint32_t add_call(struct program *program, size_t code, uint32_t caller)
{
	return stack_table_add(&program->epochs.stacks, program_location(program, code, test_random(CODE_BYTES)),
			       caller);
}

static void add_sample(struct program *program, uint64_t time_ns, uint32_t thread, uint32_t stack)
{
	epochs_add(&program->epochs, time_ns, (struct count_row){ thread, stack, .samples = 1, .weight = 7 });
}

static void add_thread(struct program *program, uint32_t process)
{
	vec_add(&program->threads, { process, (uint32_t)program->threads.count });
}

/* A second of samples with stacks, in some more codes and in one more thread than the second before. */
static void add_second(struct program *program, uint64_t second, enum boundary boundary)
{
	add_thread(program, 1);
	for (uint64_t ms = 0; ms < 1000; ms++) {
		uint32_t stack = 0;
		for (uint64_t depth = 1 + test_random(3); depth > 0; depth--)
			stack = add_call(program, test_random(MIN(CODES - 50 + 10 * second, CODES)), stack);
		add_sample(program, second * NS_PER_S + ms * NS_PER_MS,
			   1 + (uint32_t)test_random(program->threads.count - 1), stack);
	}
	epochs_seal(&program->epochs, (second + 1) * NS_PER_S, boundary);
}

/* A hash of all that a profile says of each sample, in whatever rows and order. It checks the bytes that it finds. */
static uint64_t digest(const struct program *program, const struct profile *profile)
{
	uint64_t sum = profile->elapsed_ns + profile->threads.count;
	for (size_t row = 0; row < profile->count_rows; row++) {
		struct profile_count count = profile_count(profile, row);
		uint64_t hash =
			hash_pair(count.bucket * profile->bucket_ns, profile_thread(profile, count.thread)->tid);
		for (uint32_t stack = count.stack; stack != 0; stack = profile_stack(profile, stack).parent) {
			struct profile_location location =
				profile_location(profile, profile_stack(profile, stack).location);
			const struct profile_code *code = profile_code(profile, location.code);
			const char *name = profile_method(profile, code->method);
			uint64_t at = code->address + location.offset - BASE;
			hash = hash_pair(hash + hash_bytes(name, strlen(name)),
					 at << 16 | profile_frame(profile, location.frame).line);
			const byte_vec *data = &program->catalog.codes.items[at / CODE_BYTES]->data;
			if (code->bytes.left > 0)
				assert_int_equal(code->bytes.at[location.offset], data->items[at % CODE_BYTES]);
		}
		sum += hash * (count.samples + count.weight);
	}
	return sum;
}

/* Leaves the program's own writer as it is. */
static struct profile *write_anew(const struct program *program)
{
	_cleanup_(profile_writer_freep) struct profile_writer *writer = profile_writer_new();
	struct program borrowed = *program;
	borrowed.writer = writer;
	return program_write(&borrowed, profile_writer_write, 0);
}

/* Extends the program's profile, and compares it with one that is written at once. Returns whether it was extended: a
 * routine checkpoint has a note that is added to a written code only if it is written anew. */
static bool extend_and_compare(struct program *program)
{
	program->totals.is_routine = true;
	uint32_t marker = program->catalog.codes.items[0]->decompiles + 1;
	vec_foreach(code, &program->catalog.codes)
		(*code)->decompiles = marker;
	_cleanup_(profile_freep) struct profile *extended = program_write(program, profile_writer_extend, 0);
	_cleanup_(profile_freep) struct profile *anew = write_anew(program);
	assert_int_equal(digest(program, extended), digest(program, anew));
	epochs_join(&program->epochs);
	return profile_code_message(profile_code(extended, 0))->decompiles != marker;
}

/* Its profile is large enough to be extended. */
static void begin_with_checkpoint(struct program *program)
{
	program_init(program, CODES);
	add_second(program, 0, BOUNDARY_PASSING);
	assert_false(extend_and_compare(program));
}

TEST(an_extended_profile_has_the_samples_of_one_that_is_written_at_once)
{
	_cleanup_(program_clear) struct program program = { 0 };
	begin_with_checkpoint(&program);
	for (uint64_t second = 1; second < 6; second++) {
		add_second(&program, second, BOUNDARY_PASSING);
		assert_true(extend_and_compare(&program));
	}
	/* The buckets widen. */
	add_second(&program, 30, BOUNDARY_PASSING);
	assert_false(extend_and_compare(&program));
}

TEST(an_extended_profile_gains_epochs_once_it_has_their_column)
{
	_cleanup_(program_clear) struct program program = { 0 };
	begin_with_checkpoint(&program);
	const char *marks[] = { NULL, "load", NULL, "query", "load", NULL };
	for (uint64_t second = 1; second < ARRAY_SIZE(marks); second++) {
		if (marks[second])
			epochs_mark(&program.epochs, second * NS_PER_S, marks[second]);
		add_second(&program, second, BOUNDARY_PASSING);
		assert_int_equal(extend_and_compare(&program), second > 1);
	}
	epochs_pause(&program.epochs, 6 * NS_PER_S);
	assert_true(extend_and_compare(&program));

	_cleanup_(profile_freep) struct profile *profile = program_write(&program, profile_writer_extend, 0);
	const Hotasm__Profile *data = replay_message(profile);
	assert_int_equal(data->n_epochs, 4);
	assert_string_equal(profile_string(profile, data->epochs[3]->label), "load");
	assert_true(data->n_count_epochs > 5000);
	for (size_t row = 0; row < data->n_count_epochs; row++) {
		const Hotasm__Epoch *epoch = data->epochs[data->count_epochs[row]];
		assert_in_range(data->count_buckets[row] * data->bucket_ns, epoch->start_ns, epoch->end_ns - 1);
	}
}

TEST(a_checkpoint_is_written_anew_once_a_name_changes)
{
	_cleanup_(program_clear) struct program program = { 0 };
	begin_with_checkpoint(&program);
	program.catalog.codes.items[program.catalog.locations.items[5].code]->method =
		catalog_method(&program.catalog, "renamed", "");
	add_second(&program, 1, BOUNDARY_PASSING);
	assert_false(extend_and_compare(&program));

	/* One location moves to another code, and then all of a code's. */
	uint32_t left = program.catalog.locations.items[5].code, taker = (left + 1) % (CODES - 50);
	program.catalog.locations.items[5].code = taker;
	assert_true(extend_and_compare(&program));
	vec_foreach(location, &program.catalog.locations)
		if (location->code == left)
			location->code = taker;
	assert_false(extend_and_compare(&program));
}

/* The row of the code or window that has the samples of one of the program's locations. */
static const struct profile_code *sampled_code(const struct profile *profile, size_t code, uint32_t offset)
{
	const struct profile_code *found = NULL;
	for (uint32_t id = 0; id < profile->location_count; id++) {
		const struct profile_code *row = profile_code_at(profile, id);
		if (row->address + profile_location(profile, id).offset == BASE + code * CODE_BYTES + offset)
			found = row;
	}
	assert_non_null(found);
	return found;
}

/* Every code but the first is cold, and has a sample at its offset 0. */
static void begin_with_cold_code(struct program *program)
{
	program_init(program, LARGE_CODES);
	program_sample_widely(program);
	for (size_t code = 0; code < LARGE_CODES; code++)
		program_sample(program, code, 0, 1);
	epochs_seal(&program->epochs, NS_PER_S, BOUNDARY_PASSING);
	_cleanup_(profile_freep) struct profile *profile = program_write(program, profile_writer_extend, 0);
	assert_true(profile_code_is_cold(sampled_code(profile, 7, 0)));
}

/* Returns the profile for a client that waits. It tells an extended one by the rows that are left of changed code. */
static struct profile *write_awaited(struct program *program, bool should_extend)
{
	epochs_seal(&program->epochs, 2 * NS_PER_S, BOUNDARY_PASSING);
	struct profile *profile = program_write(program, profile_writer_extend, 0);
	_cleanup_(profile_freep) struct profile *anew = write_anew(program);
	assert_int_equal(digest(program, profile), digest(program, anew));
	size_t rows = 0;
	vec_foreach(code, &profile->codes)
		rows += !code->whole;
	assert_int_equal(rows > LARGE_CODES, should_extend);
	return profile;
}

TEST(cut_code_that_turns_warm_is_whole_in_an_extended_profile)
{
	_cleanup_(program_clear) struct program program = { 0 };
	begin_with_cold_code(&program);
	program_sample(&program, 7, 2000, 110);
	/* Much of the extension, but under 0.1% of the whole. */
	program_sample(&program, 8, 2000, 90);
	_cleanup_(profile_freep) struct profile *profile = write_awaited(&program, true);
	assert_false(profile_code_is_cold(sampled_code(profile, 7, 0)));
	assert_int_equal(sampled_code(profile, 7, 0)->bytes.left, CODE_BYTES);
	assert_true(profile_code_is_cold(sampled_code(profile, 8, 0)));
}

TEST(an_awaited_profile_has_the_latest_notes_although_it_is_extended)
{
	_cleanup_(program_clear) struct program program = { 0 };
	begin_with_cold_code(&program);
	struct catalog *catalog = &program.catalog;
	struct code *hot = catalog->codes.items[0];
	vec_add(&hot->operand_notes, { 0, catalog_string(catalog, "late") });
	catalog->frames.items[code_frame_at(hot, 0)].operation = catalog_string(catalog, "getfield size");
	catalog->codes.items[7]->decompiles = 3;
	_cleanup_(profile_freep) struct profile *profile = write_awaited(&program, true);
	const struct profile_code *code = sampled_code(profile, 0, 0);
	_cleanup_free_ char *note = profile_code_operand_note(profile, code, 0);
	assert_string_equal(note, "late");
	assert_string_equal(profile_string(profile, profile_frame(profile, profile_code_frame(code, 0)).operation),
			    "getfield size");
	assert_int_equal(sampled_code(profile, 7, 0)->decompiles, 3);
}

TEST(an_awaited_profile_is_written_anew_if_much_of_it_is_new)
{
	_cleanup_(program_clear) struct program program = { 0 };
	begin_with_cold_code(&program);
	program.catalog.codes.items[0]->decompiles = 1;
	for (int i = 0; i < 2; i++)
		program_sample_widely(&program);
	profile_free(write_awaited(&program, false));
}

TEST(an_extended_profile_leaves_no_more_samples_bare_than_a_whole_one_may)
{
	_cleanup_(program_clear) struct program program = { 0 };
	program_init(&program, LARGE_CODES);
	program.totals.is_routine = true;
	for (uint64_t second = 1; second <= 4; second++) {
		for (int i = 0; i < 3000; i++)
			program_sample(&program, test_random(LARGE_CODES), test_random(8) * (CODE_BYTES / 8), 1);
		epochs_seal(&program.epochs, second * NS_PER_S, BOUNDARY_PASSING);
		_cleanup_(profile_freep) struct profile *profile = program_write(&program, profile_writer_extend, 0);
		uint64_t bare = 0;
		for (size_t row = 0; row < profile->count_rows; row++) {
			struct profile_count count = profile_count(profile, row);
			if (profile_code_at(profile, profile_stack(profile, count.stack).location)->bytes.left == 0)
				bare += count.samples;
		}
		assert_true(second < 4 || bare > 0);
		assert_true(100 * bare <= MAX_BARE_SAMPLES_PERCENT * 3000 * second);
	}
}

TEST(a_checkpoint_is_written_anew_for_an_old_stack_that_it_had_left_out)
{
	_cleanup_(program_clear) struct program program = { 0 };
	begin_with_checkpoint(&program);
	uint32_t uncounted = add_call(&program, 1, 1);
	add_second(&program, 1, BOUNDARY_PASSING);
	assert_true(extend_and_compare(&program));
	add_sample(&program, 2 * NS_PER_S, 1, uncounted);
	add_second(&program, 2, BOUNDARY_PASSING);
	assert_false(extend_and_compare(&program));
}

TEST(a_caller_gets_its_bytes_in_an_extended_profile_once_it_has_samples)
{
	_cleanup_(program_clear) struct program program = { 0 };
	program_init(&program, CODES);
	struct code *caller = program.catalog.codes.items[CODES - 1];
	caller->is_sampled = false;
	add_sample(&program, 0, 1, add_call(&program, 0, add_call(&program, caller->id, 0)));
	add_second(&program, 0, BOUNDARY_PASSING);
	extend_and_compare(&program);
	caller->is_sampled = true;
	program_sample(&program, caller->id, 0, 1000);
	epochs_seal(&program.epochs, 2 * NS_PER_S, BOUNDARY_PASSING);
	_cleanup_(profile_freep) struct profile *profile = program_write(&program, profile_writer_extend, 0);
	assert_int_equal(sampled_code(profile, caller->id, 0)->bytes.left, CODE_BYTES);
}

TEST(a_range_has_only_the_rows_that_it_reaches)
{
	_cleanup_(program_clear) struct program program = { 0 };
	program_init(&program, 10);
	vec_add(&program.processes, { 43, .job.end_ns = NS_PER_S, .has_ended = true });
	add_thread(&program, 2);
	uint32_t outer = add_call(&program, 0, 0);
	add_sample(&program, 0, 2, add_call(&program, 1, add_call(&program, 2, outer)));
	epochs_seal(&program.epochs, HOUR_NS, BOUNDARY_LASTING);
	epochs_drop_before(&program.epochs, HOUR_NS);
	add_sample(&program, HOUR_NS + NS_PER_S, 1, add_call(&program, 3, outer));
	epochs_seal(&program.epochs, HOUR_NS + 2 * NS_PER_S, BOUNDARY_LASTING);

	_cleanup_(profile_freep) struct profile *profile = program_write(&program, profile_writer_write, HOUR_NS);
	assert_int_equal(profile->elapsed_ns, 2 * NS_PER_S);
	assert_int_equal(profile->count_rows, 1);
	assert_int_equal(profile_count(profile, 0).bucket * profile->bucket_ns, NS_PER_S);
	assert_int_equal(profile->stack_count, 3);
	assert_int_equal(profile->location_count, 2);
	assert_int_equal(profile->codes.count, 2);
	assert_string_equal(profile_method(profile, profile_code(profile, 1)->method), "m3");
	assert_int_equal(profile->method_names.count, 3);
	assert_int_equal(profile->processes.count, 1);
	assert_int_equal(profile->threads.count, 1);
}

/* Runs of a short period make the library use the repeated offsets that a new stream starts with. */
static void add_runs(struct compressor *compressor, byte_vec *expected)
{
	_cleanup_vec_ byte_vec column = { 0 };
	for (int run = 0; run < 3; run++) {
		uint64_t period = 1 + test_random(9), first = test_random(100);
		for (uint64_t i = test_random(3000); i > 0; i--)
			vec_add(&column, (uint8_t)(first + i % period));
	}
	compressor_add_bytes(compressor, "frame_lines", &column);
	vec_append(expected, column.items, column.count);
}

TEST(a_reopened_frame_is_one_that_the_library_reads_with_its_checksum)
{
	_cleanup_(compressor_freep) struct compressor *compressor = compressor_new();
	_cleanup_vec_ byte_vec expected = { 0 }, plain = { 0 };
	for (int round = 0; round < 50; round++) {
		add_runs(compressor, &expected);
		compressor_mark(compressor);
		size_t marked = expected.count;
		add_runs(compressor, &expected);
		struct cursor frame = compressor_finish(compressor);
		assert_int_equal(ZSTD_findFrameCompressedSize(frame.at, frame.left), frame.left);
		size_t size = ZSTD_getFrameContentSize(frame.at, frame.left);
		vec_reserve(&plain, size);
		assert_int_equal(ZSTD_decompress(plain.items, size, frame.at, frame.left), size);
		Hotasm__Profile *message = hotasm__profile__unpack(NULL, size, plain.items);
		assert_int_equal(message->n_frame_lines, expected.count);
		for (size_t i = 0; i < expected.count; i++)
			assert_true(message->frame_lines[i] == expected.items[i]);
		hotasm__profile__free_unpacked(message, NULL);
		expected.count = marked;
	}
}
