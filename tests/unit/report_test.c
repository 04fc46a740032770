#include <jansson.h>

#include "tests/unit/test.h"

#include "common/framing.h"
#include "tests/unit/replay.h"

extern const char first_sled[], second_sled[];

/* Two functions that touch, in which every address begins an instruction. */
__asm__(".text\n.globl first_sled, second_sled\n"
	".type first_sled, @function\nfirst_sled: .fill 100, 1, 0x90\n.size first_sled, 100\n"
	".type second_sled, @function\nsecond_sled: .fill 99, 1, 0x90\nret\n.size second_sled, 100\n");

static void make_profile(byte_vec *ret)
{
	struct resolver *resolver = replay_begin("\033[2J</script>");
	uint64_t first = (uintptr_t)first_sled;
	replay_sample(resolver, 0, first, 100);
	replay_sample(resolver, 0, first + 32, 300);
	replay_sample(resolver, 0, first + 99, 200);
	replay_sample(resolver, NS_PER_S, (uintptr_t)second_sled, 350);
	replay_sample(resolver, NS_PER_S, 0x10, 50);
	replay_end(resolver, 2 * NS_PER_S, ret);
}

TEST(regions_end_at_a_gap_or_a_method_and_shares_follow_weight)
{
	_cleanup_vec_ byte_vec profile = { 0 };
	make_profile(&profile);
	_cleanup_free_ char *text = replay_render(&profile, &VIEW_DEFAULTS);
	assert_contains(text, "  40.00%   unit-tests  first_sled (33 bytes)\n"
			      "  35.00%   unit-tests  second_sled (1 byte)\n"
			      "  20.00%   unit-tests  first_sled (1 byte)\n"
			      "   5.00%    [unknown]  [unknown]\n");
	assert_contains(text, "  60.00%   unit-tests  first_sled\n");
	assert_null(strchr(text, '\033'));
}

TEST(many_counts_come_back_whole_and_in_order)
{
	enum {
		ADDRESSES = 200,
		ROWS = ADDRESSES * MAX_BUCKETS
	};
	struct resolver *resolver = replay_begin("main");
	for (uint64_t row = 0; row < ROWS; row++)
		replay_sample(resolver, row / ADDRESSES * 100 * NS_PER_MS, (uintptr_t)first_sled + row % ADDRESSES,
			      row);
	_cleanup_vec_ byte_vec bytes = { 0 };
	replay_end(resolver, 30 * NS_PER_S, &bytes);
	_cleanup_(profile_freep) struct profile *profile = replay_open(cursor_of(bytes.items, bytes.count), 1);
	assert_int_equal(profile->data->n_count_weights, ROWS);
	for (size_t row = 0; row < ROWS; row++) {
		assert_int_equal(profile->data->count_weights[row], row);
		assert_int_equal(profile->data->count_buckets[row], row / ADDRESSES);
	}
}

TEST(a_window_selects_by_time_and_top_sums_the_rest)
{
	_cleanup_vec_ byte_vec profile = { 0 };
	make_profile(&profile);
	struct view view = VIEW_DEFAULTS;
	view.from_ns = 500 * NS_PER_MS;
	view.top = 1;
	_cleanup_free_ char *text = replay_render(&profile, &view);
	assert_contains(text, "(skipped 0.500 seconds)");
	assert_contains(
		text,
		"  87.50%   unit-tests  second_sled (1 byte)\n  12.50%               <...other 1 warm regions...>\n");
}

TEST(a_damaged_profile_is_refused_or_renders_valid_json_and_plain_text)
{
	_cleanup_vec_ byte_vec good = { 0 };
	make_profile(&good);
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

__asm__(".text\n.type long_sled, @function\nlong_sled: .fill 60000, 1, 0x90\n.size long_sled, 60000\n");
extern const char long_sled[];

TEST(past_its_budget_of_instructions_the_page_lists_only_sampled_ones)
{
	struct resolver *resolver = replay_begin("main");
	replay_sample(resolver, 0, (uintptr_t)long_sled, 2);
	replay_sample(resolver, 0, (uintptr_t)first_sled + 7, 1);
	_cleanup_vec_ byte_vec profile = { 0 };
	replay_end(resolver, NS_PER_S, &profile);
	struct view view = VIEW_DEFAULTS;
	view.format = FORMAT_HTML;
	_cleanup_free_ char *page = replay_render(&profile, &view);
	assert_non_null(strstr(page, "[59999,\"nop\""));
	assert_non_null(strstr(page, "{\"sparse\":true,\"rows\":[[7,\"nop\",\"\",\"\",0,\"\",\"\"]]}"));
}

static Hotasm__Profile *make_message(void)
{
	_cleanup_vec_ byte_vec bytes = { 0 };
	make_profile(&bytes);
	return hotasm__profile__unpack(NULL, bytes.count, bytes.items);
}

/* Gives NULL if the profile is refused. */
static struct profile *open_message(const Hotasm__Profile *message)
{
	size_t size = hotasm__profile__get_packed_size(message);
	_cleanup_free_ uint8_t *bytes = xcalloc(size, 1);
	return replay_open(cursor_of(bytes, hotasm__profile__pack(message, bytes)), 1);
}

TEST(row_0_has_no_parent_and_no_samples)
{
	_cleanup_(message_freep) Hotasm__Profile *message = make_message();
	_cleanup_(profile_freep) struct profile *whole = open_message(message);
	assert_non_null(whole);

	message->stack_parents[0] = INT32_MAX;
	assert_null(open_message(message));
	message->stack_parents[0] = 0;

	message->frame_parents[0] = INT32_MAX;
	assert_null(open_message(message));
	message->frame_parents[0] = 0;

	message->count_stacks[0] = 0;
	assert_null(open_message(message));
}
