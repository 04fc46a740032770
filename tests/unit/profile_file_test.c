/* Opening a profile, whole or damaged. */
#include <fcntl.h>
#include <jansson.h>

#include "tests/unit/test.h"

#include "tests/unit/sleds.h"

TEST(a_damaged_profile_is_refused_or_renders_valid_json_and_plain_text)
{
	_cleanup_vec_ byte_vec good = { 0 };
	sleds_profile(&good);
	size_t rendered = 0;
	for (int i = 0; i < 2000; i++) {
		_cleanup_vec_ byte_vec bytes = { 0 };
		vec_append(&bytes, good.items, good.count);
		test_damage(&bytes);
		struct view view = VIEW_DEFAULTS;
		view.format = i % 8 == 0 ? FORMAT_HTML : i % 2 ? FORMAT_JSON : FORMAT_TEXT;
		_cleanup_free_ char *text = replay_render(&bytes, &view);
		if (!text)
			continue;
		rendered++;
		assert_null(strchr(text, '\033'));
		json_t *parsed = json_loads(text, 0, NULL);
		assert_true(view.format != FORMAT_JSON || json_object_get(parsed, "threads"));
		json_decref(parsed);
	}
	assert_in_range(rendered, 100, 1900);
}

TEST(row_0_has_no_parent_and_no_samples)
{
	_cleanup_(message_freep) Hotasm__Profile *message = sleds_message();
	_cleanup_(profile_freep) struct profile *whole = sleds_open(message);
	assert_non_null(whole);

	message->stack_parents[0] = INT32_MAX;
	assert_null(sleds_open(message));
	message->stack_parents[0] = 0;

	message->frame_parents[0] = INT32_MAX;
	assert_null(sleds_open(message));
	message->frame_parents[0] = 0;

	message->count_stacks[0] = 0;
	assert_null(sleds_open(message));
}

TEST(no_flipped_bit_in_a_header_goes_unnoticed)
{
	char *events[] = { "cpu-clock" };
	Hotasm__Trial trial = HOTASM__TRIAL__INIT;
	trial.id = trial.pid = trial.frequency_hz = 1001;
	trial.command = trial.name = "server";
	trial.n_events = 1;
	trial.events = events;
	_cleanup_vec_ byte_vec file = { 0 };
	profile_file_make(&trial, cursor_of(NULL, 0), &file);

	struct failure failure;
	_cleanup_(profile_freep) struct profile *whole = NULL, *older = NULL, *flipped = NULL;
	size_t header_bytes = file.count - strlen("hcrc") - sizeof(uint32_t);
	assert_int_equal(profile_parse(cursor_of(file.items, file.count), &whole, &failure), 0);
	assert_int_equal(profile_parse(cursor_of(file.items, header_bytes), &older, &failure), 0);
	for (size_t bit = 0; bit < 8 * header_bytes; bit++) {
		file.items[bit / 8] ^= 1U << bit % 8;
		assert_int_equal(profile_parse(cursor_of(file.items, file.count), &flipped, &failure), -EBADMSG);
		file.items[bit / 8] ^= 1U << bit % 8;
	}
}

TEST(a_file_that_is_no_profile_is_not_read_to_its_end)
{
	_cleanup_close_ int fd = open("/dev/zero", O_RDONLY | O_CLOEXEC);
	_cleanup_vec_ byte_vec file = { 0 };
	assert_int_equal(profile_file_read(fd, &file), 0);
	assert_in_range(file.count, 1, 64);
	struct failure failure;
	struct profile *profile;
	assert_int_equal(profile_parse(cursor_of(file.items, file.count), &profile, &failure), -EBADMSG);
	assert_contains(failure.message, "not a hotasm profile");
}

TEST(a_column_gives_back_numbers_of_every_width)
{
	enum {
		ROWS = 65 * COLUMN_BLOCK_ROWS + 7
	};
	_cleanup_(arena_freep) struct arena *arena = arena_new();
	_cleanup_(column_clear) struct column column = { 0 };
	_cleanup_free_ uint64_t *values = xcalloc(ROWS, sizeof(*values));
	for (size_t row = 0; row < ROWS; row++) {
		size_t bits = row / COLUMN_BLOCK_ROWS;
		values[row] = 5 + test_random(bits < 64 ? 1ULL << bits : UINT64_MAX - 5);
	}
	values[ROWS - 1] = UINT64_MAX;
	for (size_t row = 0, count; row < ROWS; row += count) {
		count = test_random(3000);
		count = MIN(count, ROWS - row);
		column_append(&column, values + row, count, arena);
	}
	column_finish(&column, arena);
	assert_int_equal(column.count, ROWS);
	assert_int_equal(column.least, 5);
	assert_int_equal(column.greatest, UINT64_MAX);
	for (size_t row = 0; row < ROWS; row++)
		assert_int_equal(column_at(&column, row), values[row]);
}

TEST(one_count_out_of_range_among_many_is_refused_and_so_is_a_short_column)
{
	_cleanup_(message_freep) Hotasm__Profile *message = sleds_message();
	while (message->n_count_stacks < 5UL * COLUMN_BLOCK_ROWS / 2) {
		add_row(message, count_buckets, 0U);
		add_row(message, count_threads, 0U);
		add_row(message, count_events, 0U);
		add_row(message, count_stacks, 1U);
		add_row(message, count_samples, (uint64_t)1);
		add_row(message, count_weights, UINT64_MAX);
	}
	_cleanup_(profile_freep) struct profile *whole = sleds_open(message);
	assert_non_null(whole);
	uint32_t *columns[] = { message->count_buckets, message->count_threads, message->count_events,
				message->count_stacks };
	const size_t limits[] = { MAX_BUCKETS, message->n_threads, 1, message->n_stack_parents };
	for (size_t i = 0; i < 100; i++) {
		uint32_t *value = &columns[i % 4][test_random(message->n_count_stacks)], good = *value;
		*value = (uint32_t)limits[i % 4];
		assert_null(sleds_open(message));
		*value = good;
	}
	message->n_count_weights--;
	assert_null(sleds_open(message));
	message->n_count_weights = 0;
	assert_null(sleds_open(message));
}

TEST(a_count_may_come_as_single_numbers_and_none_is_cut_to_32_bits)
{
	/* Fields 21 to 26, each as one varint. The stack comes last. */
	static const char row[] = "\xa8\x01\x00\xb0\x01\x00\xb8\x01\x00\xc8\x01\x03\xd0\x01\x07\xc0\x01";
	_cleanup_vec_ byte_vec bytes = { 0 };
	sleds_profile(&bytes);
	vec_append(&bytes, row, sizeof(row) - 1);
	assert_null(replay_open(cursor_of(bytes.items, bytes.count), 1));
	vec_add(&bytes, 1);
	_cleanup_(profile_freep) struct profile *profile = replay_open(cursor_of(bytes.items, bytes.count), 1);
	assert_non_null(profile);
	assert_int_equal(profile_count(profile, profile->count_rows - 1).weight, 7);

	bytes.count--;
	vec_append(&bytes, "\x81\x80\x80\x80\x10", 5);
	assert_null(replay_open(cursor_of(bytes.items, bytes.count), 1));
}

TEST(a_damaged_message_that_opens_is_the_one_that_protobuf_c_reads_and_passes_the_whole_check)
{
	_cleanup_vec_ byte_vec good = { 0 };
	sleds_profile(&good);
	size_t opened = 0;
	for (int i = 0; i < 3000; i++) {
		_cleanup_vec_ byte_vec bytes = { 0 };
		vec_append(&bytes, good.items, good.count);
		test_damage(&bytes);
		_cleanup_(profile_freep) struct profile *profile = replay_open(cursor_of(bytes.items, bytes.count), 1);
		if (!profile)
			continue;
		opened++;
		assert_null(profile_check(replay_message(profile), 1));
		_cleanup_(message_freep) Hotasm__Profile *theirs =
			hotasm__profile__unpack(NULL, bytes.count, bytes.items);
		assert_non_null(theirs);
		assert_int_equal(profile->count_rows, theirs->n_count_weights);
		for (size_t row = 0; row < profile->count_rows; row++)
			assert_int_equal(profile_count(profile, row).weight, theirs->count_weights[row]);
		assert_int_equal(profile->codes.count, theirs->n_codes);
		for (size_t id = 0; id < theirs->n_codes; id++)
			assert_int_equal(profile_code(profile, id)->bytes.left, theirs->codes[id]->data.len);
	}
	assert_in_range(opened, 100, 2900);
}
