/* What the page holds of code and source. tests/page/ has the tests of its script. */
#include "tests/unit/test.h"

#include "tests/unit/sleds.h"

/* Four functions, which use up the page's budget of instructions. */
#define LONG_SLED_BYTES 65000
__asm__(".text\n.irp n, 0, 1, 2, 3\n.type long_sled_\\n, @function\n"
	"long_sled_\\n: .fill 65000, 1, 0x90\n.size long_sled_\\n, 65000\n.endr\n");
extern const char long_sled_0[];

TEST_ON(EM_X86_64, past_its_budget_the_page_lists_hot_methods_whole_and_of_others_the_sampled_instructions)
{
	struct resolver *resolver = replay_begin("main");
	for (size_t i = 0; i < 4; i++)
		replay_sample(resolver, 0, (uintptr_t)long_sled_0 + i * LONG_SLED_BYTES, 2495);
	replay_sample(resolver, 0, (uintptr_t)second_sled, 11);
	replay_sample(resolver, 0, (uintptr_t)first_sled + 7, 9);
	_cleanup_vec_ byte_vec profile = { 0 };
	replay_end(resolver, NS_PER_S, &profile);
	struct view view = VIEW_DEFAULTS;
	view.format = FORMAT_HTML;
	_cleanup_free_ char *page = replay_render(&profile, &view), *blocks = replay_unpack_page(page);
	assert_contains(blocks, "\"count\":65000,\"isWhole\":true");
	assert_contains(blocks, "\"count\":100,\"isWhole\":true");
	assert_contains(blocks, "\"count\":1,\"isWhole\":false");

	view.method_pattern = "first_sled";
	_cleanup_free_ char *asked = replay_render(&profile, &view), *asked_blocks = replay_unpack_page(asked);
	assert_null(strstr(asked_blocks, "\"isWhole\":false"));
}

TEST_ON(EM_X86_64, a_small_page_lists_even_its_coldest_code_whole)
{
	struct resolver *resolver = replay_begin("main");
	replay_sample(resolver, 0, (uintptr_t)second_sled, 100000);
	replay_sample(resolver, 0, (uintptr_t)first_sled + 7, 1);
	_cleanup_vec_ byte_vec profile = { 0 };
	replay_end(resolver, NS_PER_S, &profile);
	struct view view = VIEW_DEFAULTS;
	view.format = FORMAT_HTML;
	_cleanup_free_ char *page = replay_render(&profile, &view), *blocks = replay_unpack_page(page);
	assert_contains(blocks, "\"count\":100,\"isWhole\":true,\"loops\":[]},{");
	assert_null(strstr(blocks, "\"isWhole\":false"));
}

#define TEN_LINES "\n\n\n\n\n\n\n\n\nsecret\n"

TEST_ON(EM_X86_64, the_page_holds_only_the_source_lines_of_the_functions_that_it_lists)
{
	_cleanup_(message_freep) Hotasm__Profile *message = sleds_message();
	_cleanup_free_ char *text = xasprintf("secret_before\nfirst_line\n\tbetween\nlast_line\nsecret_after\n%s%s",
					      TEN_LINES TEN_LINES TEN_LINES TEN_LINES, "far_line\n");
	uint32_t file = sleds_add_string(message, test_write("main.c", text));
	Hotasm__Code *code =
		message->codes[message->location_codes[message->stack_locations[message->count_stacks[0]]]];
	sleds_add_frame(message, file, 5);
	code->n_line_offsets = code->n_line_frames = 0;
	const uint32_t listed[] = { 4, 46, 2 };
	for (uint32_t offset = 0; offset < ARRAY_SIZE(listed); offset++) {
		uint32_t frame = sleds_add_frame(message, file, listed[offset]);
		add_row(code, line_offsets, offset);
		add_row(code, line_frames, frame);
	}
	_cleanup_(profile_freep) struct profile *profile = sleds_open(message);
	profile->trial->started_unix_ns = UINT64_MAX;

	const char *directories[] = { test_directory() };
	struct view view = VIEW_DEFAULTS;
	view.with_source = true;
	view.source_roots = (word_vec){ directories, 1, 1 };
	_cleanup_free_ char *page = sleds_render(profile, view, FORMAT_HTML, NULL), *blocks = replay_unpack_page(page);
	assert_contains(blocks,
			"{\"2\":\"first_line\",\"3\":\"        between\",\"4\":\"last_line\",\"46\":\"far_line\"}");
	assert_null(strstr(blocks, "secret"));

	view.with_source = false;
	_cleanup_free_ char *plain = sleds_render(profile, view, FORMAT_HTML, NULL),
			    *plain_blocks = replay_unpack_page(plain);
	assert_contains(plain_blocks, "main.c");
	assert_null(strstr(plain_blocks, "first_line"));
}
