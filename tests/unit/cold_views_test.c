/* What each view says of cold code, in a profile that is cut by hand. */
#include "tests/unit/test.h"

#include "client/render/render.h"
#include "tests/unit/sleds.h"

#define WINDOW_START 10
#define WINDOW_BYTES 50

/* first_sled keeps a window around its sample at 32. Those at 0 and 99 stay in the code that has no bytes, and the last
 * is in an inlined method. */
static struct profile *open_cut(void)
{
	_cleanup_(message_freep) Hotasm__Profile *message = sleds_message();
	uint32_t id = 0;
	while (message->codes[id]->address != (uintptr_t)first_sled)
		id++;
	Hotasm__Code *whole = message->codes[id];
	Hotasm__Code *window = xcopy(&(Hotasm__Code)HOTASM__CODE__INIT, sizeof(*window));
	window->detail = whole->detail = sleds_add_string(message, "cold (see --whole-code)");
	window->source = whole->source;
	window->method = whole->method;
	window->address = whole->address + WINDOW_START;
	window->entry_distance = WINDOW_START;
	window->size = WINDOW_BYTES;
	window->data = (ProtobufCBinaryData){ WINDOW_BYTES, xcopy(whole->data.data + WINDOW_START, WINDOW_BYTES) };
	window->cut_from = id + 1;
	whole->data.len = whole->n_line_offsets = whole->n_line_frames = 0;
	add_row(message, codes, window);

	uint32_t outer = sleds_add_frame(message, 0, 7), inner = sleds_add_frame(message, 0, 8);
	add_row(message, method_names, sleds_add_string(message, "inlined"));
	add_row(message, method_signatures, 0U);
	message->frame_methods[inner] = (uint32_t)message->n_method_names - 1;
	message->frame_parents[inner] = outer;
	for (size_t i = 0; i < message->n_location_codes; i++) {
		if (message->location_codes[i] == id && message->location_offsets[i] == 99)
			message->location_frames[i] = inner;
		if (message->location_codes[i] != id || message->location_offsets[i] != 32)
			continue;
		message->location_codes[i] = (uint32_t)message->n_codes - 1;
		message->location_offsets[i] -= WINDOW_START;
	}
	return sleds_open(message);
}

/* The text, with each run of spaces and line breaks as one space. */
static char *words_of(const struct profile *profile, struct view view)
{
	char *text = sleds_render(profile, view, FORMAT_TEXT, NULL), *out = text;
	for (const char *at = text; *at; at++)
		if (!strchr(" \n", *at))
			*out++ = *at;
		else if (out > text && out[-1] != ' ')
			*out++ = ' ';
	*out = '\0';
	return text;
}

TEST(a_report_says_why_code_that_is_hot_in_its_span_of_time_is_not_whole)
{
	_cleanup_(profile_freep) struct profile *profile = open_cut();
	struct view view = VIEW_DEFAULTS;
	view.to_ns = 500 * NS_PER_MS;
	view.sections |= SECTION_LOOPS;
	_cleanup_free_ char *text = words_of(profile, view);
	assert_contains(text, "first_sled, cold (see --whole-code) (1 byte)");
	assert_contains(text, "under 0.1% of the whole trial, however hot it is in the selected threads and time");
	assert_contains(text, "Code with 100.00% of these samples was cold in the trial as a whole");
	assert_contains(text, "<no instructions: the profile has none for these samples in cold code>");
	assert_null(strstr(text, "kernel"));

	_cleanup_free_ char *json = sleds_render(profile, VIEW_DEFAULTS, FORMAT_JSON, NULL);
	assert_contains(json, "\"code\":\"cold-listing\"");
	assert_null(strstr(json, "selected threads"));

	view.to_ns = UINT64_MAX;
	view.from_ns = 500 * NS_PER_MS;
	_cleanup_free_ char *later = words_of(profile, view);
	assert_null(strstr(later, "--whole-code"));
}

TEST(cold_code_that_kept_no_window_is_not_taken_for_the_kernel)
{
	_cleanup_(message_freep) Hotasm__Profile *message = sleds_message();
	for (size_t i = 0; i < message->n_codes; i++) {
		if (message->codes[i]->address != (uintptr_t)first_sled)
			continue;
		message->codes[i]->data.len = 0;
		message->codes[i]->detail = sleds_add_string(message, "cold " COLD_DETAIL);
	}
	_cleanup_(profile_freep) struct profile *profile = sleds_open(message);
	_cleanup_free_ char *text = words_of(profile, VIEW_DEFAULTS);
	assert_contains(text, "Some of the listed code is not whole.");
	assert_null(strstr(text, "kernel"));
}

TEST(method_finds_what_is_inlined_in_cold_code_that_has_no_instructions)
{
	_cleanup_(profile_freep) struct profile *profile = open_cut();
	struct view view = VIEW_DEFAULTS;
	view.method_pattern = "inlined";
	_cleanup_free_ char *text = words_of(profile, view);
	assert_contains(text, "20.00% <total for region 1>");
	assert_null(strstr(text, "No sampled method matches"));
}

TEST(the_page_does_not_take_a_window_for_a_whole_function)
{
	_cleanup_(profile_freep) struct profile *profile = open_cut();
	_cleanup_free_ char *page = sleds_render(profile, VIEW_DEFAULTS, FORMAT_HTML, NULL);
	_cleanup_free_ char *blocks = replay_unpack_page(page);
	assert_contains(blocks, "\"isWhole\":false");
	assert_contains(blocks, "Only a window around some samples. This code was cold in the trial as a whole.");
	assert_contains(blocks, "No instructions. This code was cold in the trial as a whole.");
}

TEST_ON(EM_X86_64, a_diff_calls_nothing_added_or_removed_that_a_window_lacks)
{
	_cleanup_(message_freep) Hotasm__Profile *message = sleds_message();
	_cleanup_(profile_freep) struct profile *whole = sleds_open(message), *cut = open_cut();
	struct view view = VIEW_DEFAULTS;
	view.method_pattern = "first_sled";
	_cleanup_(analysis_freep) struct analysis *all = analysis_new(whole, &view), *part = analysis_new(cut, &view);
	for (int side = 0; side < 2; side++) {
		_cleanup_(diff_clear) struct diff diff;
		replay_diff(side ? all : part, side ? part : all, &diff);
		assert_non_null(diff.alignment);
		const size_t *counts = diff.alignment->counts;
		assert_int_equal(counts[ALIGNED_ADDED] + counts[ALIGNED_REMOVED] + counts[ALIGNED_CHANGED], 0);
		assert_int_not_equal(counts[ALIGNED_UNKNOWN], 0);

		_cleanup_free_ char *text = NULL;
		size_t size;
		FILE *out = open_memstream(&text, &size);
		diff_report_print(&diff, out);
		fclose(out);
		assert_contains(text, "a window of 50 bytes");
		assert_contains(text, " not compared (?).");
		assert_contains(text, "--whole-code");
	}
}
