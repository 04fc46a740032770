#include <libdeflate.h>

#include "tests/unit/test.h"

#include "client/analysis/diff/diff.h"
#include "client/render/render.h"
#include "proto/pprof.pb-c.h"
#include "tests/unit/sleds.h"

TEST_ON(EM_X86_64, regions_end_at_a_gap_or_a_method_and_shares_follow_weight)
{
	_cleanup_vec_ byte_vec profile = { 0 };
	sleds_profile(&profile);
	_cleanup_free_ char *text = replay_render(&profile, &VIEW_DEFAULTS);
	assert_contains(text, "  40.00%   unit-tests  first_sled (33 bytes)\n"
			      "  35.00%   unit-tests  second_sled (1 byte)\n"
			      "  20.00%   unit-tests  first_sled (1 byte)\n"
			      "   5.00%    [unknown]  [unknown]\n");
	assert_contains(text, "  60.00%   unit-tests  first_sled\n");
	assert_null(strchr(text, '\033'));
}

TEST(many_counts_come_back_whole_and_by_stack)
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
	assert_int_equal(profile->count_rows, ROWS);
	for (size_t row = 0; row < ROWS; row++) {
		struct profile_count count = profile_count(profile, row);
		assert_int_equal(count.stack, 1 + row / MAX_BUCKETS);
		assert_int_equal(count.weight, count.bucket * ADDRESSES + row / MAX_BUCKETS);
	}
}

TEST_ON(EM_X86_64, a_window_selects_by_time_and_top_sums_the_rest)
{
	_cleanup_vec_ byte_vec profile = { 0 };
	sleds_profile(&profile);
	struct view view = VIEW_DEFAULTS;
	view.from_ns = 500 * NS_PER_MS;
	view.top = 1;
	_cleanup_free_ char *text = replay_render(&profile, &view);
	assert_contains(text, "(skipped 0.500 seconds)");
	assert_contains(
		text,
		"  87.50%   unit-tests  second_sled (1 byte)\n  12.50%               <...other 1 warm regions...>\n");
}

static char *report_of(const Hotasm__Profile *message, enum report_format format)
{
	_cleanup_(profile_freep) struct profile *profile = sleds_open(message);
	assert_non_null(profile);
	return sleds_render(profile, VIEW_DEFAULTS, format, NULL);
}

static Pprof__Profile *pprof_of(const struct profile *profile, struct view view)
{
	static uint8_t packed[MIB];
	size_t size, packed_size;
	_cleanup_free_ char *compressed = sleds_render(profile, view, FORMAT_PPROF, &size);
	struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();
	assert_int_equal(
		libdeflate_gzip_decompress(decompressor, compressed, size, packed, sizeof(packed), &packed_size),
		LIBDEFLATE_SUCCESS);
	libdeflate_free_decompressor(decompressor);
	return pprof__profile__unpack(NULL, packed_size, packed);
}

static char *diff_of(const struct profile *first, const struct profile *second, enum report_format format)
{
	struct view view = VIEW_DEFAULTS;
	view.format = format;
	_cleanup_(analysis_freep) struct analysis *before = analysis_new(first, &view),
						  *after = analysis_new(second, &view);
	_cleanup_(diff_clear) struct diff diff;
	replay_diff(before, after, &diff);
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);
	diff_report_print(&diff, out);
	fclose(out);
	return text;
}

static char *threads_of(const struct profile *profile, enum report_format format)
{
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);
	struct view view = VIEW_DEFAULTS;
	view.format = format;
	threads_report_print(profile, &view, out);
	fclose(out);
	return text;
}

/* first_sled gets so many samples of one weight, and second_sled so many of weight 1. */
static struct profile *make_weighted(unsigned first_samples, uint64_t first_weight, unsigned second_samples)
{
	struct resolver *resolver = replay_begin("main");
	for (unsigned i = 0; i < first_samples; i++)
		replay_sample(resolver, 0, (uintptr_t)first_sled, first_weight);
	for (unsigned i = 0; i < second_samples; i++)
		replay_sample(resolver, 0, (uintptr_t)second_sled, 1);
	_cleanup_vec_ byte_vec bytes = { 0 };
	replay_end(resolver, NS_PER_S, &bytes);
	return replay_open(cursor_of(bytes.items, bytes.count), 1);
}

static void add_warning(Hotasm__Profile *message, const char *code, const char *text)
{
	Hotasm__Warning *warning = xcopy(&(Hotasm__Warning)HOTASM__WARNING__INIT, sizeof(*warning));
	warning->code = sleds_add_string(message, code);
	warning->message = sleds_add_string(message, text);
	add_row(message, warnings, warning);
}

TEST(every_format_gives_shares_by_weight)
{
	/* first_sled has 1% of the samples and 75% of the weight. */
	_cleanup_(profile_freep) struct profile *profile = make_weighted(20, 297, 1980);
	_cleanup_free_ char *text = sleds_render(profile, VIEW_DEFAULTS, FORMAT_TEXT, NULL);
	assert_contains(text, "  75.00%   unit-tests  first_sled\n  25.00%   unit-tests  second_sled\n");
	assert_contains(text, "so unequal in weight that they are worth about 36:");

	_cleanup_free_ char *collapsed = sleds_render(profile, VIEW_DEFAULTS, FORMAT_COLLAPSED, NULL);
	assert_string_equal(collapsed, "first_sled 1500\nsecond_sled 500\n");

	_cleanup_free_ char *json = sleds_render(profile, VIEW_DEFAULTS, FORMAT_JSON, NULL);
	assert_contains(json, "\"methods\":[{\"source\":\"unit-tests\",\"method\":\"first_sled\",\"samples\":[20],"
			      "\"weight\":[5940]}");

	_cleanup_free_ char *diff = diff_of(profile, profile, FORMAT_TEXT);
	assert_contains(diff, "  75.00%  75.00%");

	_cleanup_(message_freep) Pprof__Profile *pprof = pprof_of(profile, VIEW_DEFAULTS);
	assert_int_equal(pprof->n_samples, 2);
	assert_int_equal(pprof->samples[0]->values[0], 5940);
	assert_int_equal(pprof->samples[1]->values[0], 1980);
}

TEST(unequal_weights_stop_being_rough_in_a_longer_trial)
{
	_cleanup_(profile_freep) struct profile *brief = make_weighted(20, 297, 1980);
	_cleanup_free_ char *brief_text = sleds_render(brief, VIEW_DEFAULTS, FORMAT_TEXT, NULL);
	assert_contains(brief_text, "Profile for longer.");
	_cleanup_(profile_freep) struct profile *longer = make_weighted(40 * 20, 297, 40 * 1980);
	_cleanup_free_ char *longer_text = sleds_render(longer, VIEW_DEFAULTS, FORMAT_TEXT, NULL);
	assert_contains(longer_text, "75.00%");
	assert_null(strstr(longer_text, "shares are rough"));
}

TEST(collapsed_stacks_are_plain_counts_for_equal_weights_and_keep_the_share_of_light_stacks)
{
	_cleanup_(profile_freep) struct profile *even = make_weighted(1001, 1, 3);
	_cleanup_free_ char *text = sleds_render(even, VIEW_DEFAULTS, FORMAT_COLLAPSED, NULL);
	assert_string_equal(text, "first_sled 1001\nsecond_sled 3\n");

	/* Of the three methods, the last two have 0.4 of a mean sample each. */
	_cleanup_(message_freep) Hotasm__Profile *message = sleds_message();
	const uint64_t weights[] = { 14, 14, 14, 4, 4 };
	assert_int_equal(message->n_count_weights, ARRAY_SIZE(weights));
	memcpy(message->count_weights, weights, sizeof(weights));
	_cleanup_free_ char *light = report_of(message, FORMAT_COLLAPSED);
	assert_string_equal(light, "first_sled 4\nsecond_sled 1\n");
}

TEST(diff_takes_a_few_heavy_samples_for_noise_and_many_light_ones_for_a_change)
{
	/* first_sled goes from 20% to 33% in both comparisons. */
	_cleanup_(profile_freep) struct profile *two = make_weighted(2, 1000, 8000),
						*four = make_weighted(4, 1000, 8000);
	_cleanup_free_ char *heavy = diff_of(two, four, FORMAT_TEXT);
	assert_contains(heavy, "noise  first_sled");

	_cleanup_(profile_freep) struct profile *fewer = make_weighted(2000, 1, 8000),
						*more = make_weighted(4000, 1, 8000);
	_cleanup_free_ char *light = diff_of(fewer, more, FORMAT_TEXT);
	assert_contains(light, "hotter  first_sled");
}

TEST(diff_and_threads_show_the_warnings_that_concern_them)
{
	_cleanup_(message_freep) Hotasm__Profile *message = sleds_message();
	_cleanup_(profile_freep) struct profile *whole = sleds_open(message);
	add_warning(message, "lost-records", "Lost `<b>`.");
	_cleanup_(profile_freep) struct profile *cut = sleds_open(message);
	cut->trial->end = HOTASM__END__INTERRUPTED;

	_cleanup_free_ char *text = diff_of(whole, cut, FORMAT_TEXT);
	assert_contains(text, "WARNING: (after) The trial was interrupted");
	assert_null(strstr(text, "(before) The trial was interrupted"));
	_cleanup_free_ char *markdown = diff_of(cut, whole, FORMAT_MARKDOWN);
	assert_contains(markdown, "\n**before:** `Lost \\x60<b>\\x60.`\n");
	_cleanup_free_ char *json = diff_of(whole, cut, FORMAT_JSON);
	assert_contains(json, "{\"code\":\"lost-records\",\"message\":\"Lost `<b>`.\",\"side\":\"after\"}");

	_cleanup_free_ char *threads = threads_of(cut, FORMAT_TEXT);
	assert_contains(threads, "WARNING: The trial was interrupted");
	assert_null(strstr(threads, "shares are rough"));
	_cleanup_free_ char *threads_json = threads_of(cut, FORMAT_JSON);
	assert_contains(threads_json, "\"warnings\":[{\"code\":\"interrupted\"");
}

static void assert_user_only_says(const Hotasm__Profile *message, const char *expected)
{
	_cleanup_(profile_freep) struct profile *profile = sleds_open(message);
	profile->trial->frequency_hz = 1001;
	_cleanup_free_ char *text = sleds_render(profile, VIEW_DEFAULTS, FORMAT_TEXT, NULL);
	_cleanup_free_ char *line = xasprintf("WARNING: No kernel.%s\n", expected);
	assert_contains(text, line);
}

TEST(missing_cpu_time_is_told_once_and_only_from_a_cpu_clock)
{
	_cleanup_(message_freep) Hotasm__Profile *message = sleds_message();
	add_warning(message, "user-only", "No kernel.");
	message->threads[0]->cpu_ns = 4000;
	assert_user_only_says(message, "");

	message->events[0]->is_time = true;
	assert_user_only_says(message, " For this and any other reason, the samples miss about 75% of the CPU time.");

	for (size_t row = 0; row < message->n_count_stacks; row++)
		add_row(message, count_states, (uint32_t)STATE_SLEEPING);
	assert_user_only_says(message, "");
	message->n_count_states = 0;

	add_warning(message, "unsampled-time", "Short threads.");
	assert_user_only_says(message, "");
}

TEST(a_target_whose_time_went_unsampled_is_not_said_to_have_slept)
{
	_cleanup_vec_ byte_vec bytes = { 0 };
	replay_end(replay_begin("main"), NS_PER_S, &bytes);
	_cleanup_(message_freep) Hotasm__Profile *message = hotasm__profile__unpack(NULL, bytes.count, bytes.items);
	_cleanup_free_ char *idle = report_of(message, FORMAT_TEXT);
	assert_contains(idle, "slept");
	add_warning(message, "unsampled-time", "Short threads.");
	_cleanup_free_ char *busy = report_of(message, FORMAT_TEXT);
	assert_contains(busy, "There are no cycles samples.\n");
}

static void assert_first_mapping(const Hotasm__Profile *message, char *command, const char *file_name)
{
	_cleanup_(profile_freep) struct profile *profile = sleds_open(message);
	profile->trial->command = command;
	_cleanup_(message_freep) Pprof__Profile *pprof = pprof_of(profile, VIEW_DEFAULTS);
	assert_string_equal(base_name(pprof->strings[pprof->mappings[0]->file]), file_name);
}

TEST(the_first_mapping_for_pprof_is_the_program_even_if_it_was_never_sampled)
{
	struct resolver *resolver = replay_begin("main");
	replay_sample(resolver, 0, 0x10, 1);
	replay_sample(resolver, 0, (uintptr_t)first_sled, 1);
	_cleanup_vec_ byte_vec bytes = { 0 };
	replay_end(resolver, NS_PER_S, &bytes);
	_cleanup_(message_freep) Hotasm__Profile *message = hotasm__profile__unpack(NULL, bytes.count, bytes.items);

	message->program_path = sleds_add_string(message, "/opt/idle-program");
	assert_first_mapping(message, "renamed", "idle-program");
	message->program_path = 0;
	assert_first_mapping(message, "unit-tests", "unit-tests");
	assert_first_mapping(message, "command", "command");
}

TEST(pprof_keeps_the_names_of_events_unless_asked_for_those_that_pyroscope_takes)
{
	static char *const names[][2] = { { "cpu-clock", "cpu" }, { "page-faults:u", "page_faults_u" } };
	_cleanup_(profile_freep) struct profile *profile = make_weighted(1, 1, 1);
	struct view view = VIEW_DEFAULTS;
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		profile->trial->events[0] = names[i][0];
		for (view.pprof_names = PPROF_NAMES_PERF; view.pprof_names <= PPROF_NAMES_PYROSCOPE;
		     view.pprof_names++) {
			_cleanup_(message_freep) Pprof__Profile *pprof = pprof_of(profile, view);
			assert_string_equal(pprof->strings[pprof->sample_types[0]->type], names[i][view.pprof_names]);
		}
	}
}

static uint32_t add_stack(Hotasm__Profile *message, uint32_t location, uint32_t parent)
{
	add_row(message, stack_locations, location);
	add_row(message, stack_parents, parent);
	return (uint32_t)message->n_stack_parents - 1;
}

/* The index of the count that has a weight. */
static size_t count_of(const Hotasm__Profile *message, uint64_t weight)
{
	size_t row = 0;
	while (row < message->n_count_weights && message->count_weights[row] != weight)
		row++;
	assert_true(row < message->n_count_weights);
	return row;
}

TEST(the_call_tree_expands_inlining_and_counts_a_recursive_method_once)
{
	_cleanup_(message_freep) Hotasm__Profile *message = sleds_message();
	size_t light = count_of(message, 100), heavy = count_of(message, 350);
	uint32_t in_first = message->stack_locations[message->count_stacks[light]];
	uint32_t in_second = message->stack_locations[message->count_stacks[heavy]];
	uint32_t first = message->codes[message->location_codes[in_first]]->method;
	uint32_t second = message->codes[message->location_codes[in_second]]->method;

	/* first_sled calls second_sled, in which first_sled is inlined. */
	uint32_t outer = sleds_add_frame(message, 0, 7), inlined = sleds_add_frame(message, 0, 8);
	message->frame_methods[inlined] = first;
	message->frame_parents[inlined] = outer;
	message->location_frames[in_second] = inlined;
	message->location_frames[in_first] = 0;
	uint32_t caller = message->count_stacks[light], callee = add_stack(message, in_second, caller);
	message->count_stacks[heavy] = callee;
	message->has_stacks = true;

	_cleanup_(profile_freep) struct profile *profile = sleds_open(message);
	struct view view = VIEW_DEFAULTS;
	_cleanup_(analysis_freep) struct analysis *analysis = analysis_new(profile, &view);
	const struct call_tree *tree = &analysis->call_tree;
	assert_int_equal(call_tree_total(tree, 0)->weight, 1000);
	assert_int_equal(call_tree_self(tree, caller)->weight, 100);
	assert_int_equal(call_tree_total(tree, caller)->weight, 450);
	assert_int_equal(call_tree_total(tree, caller)->samples, 2);
	_cleanup_(totals_table_clear) struct totals_table method_totals = { 0 };
	call_tree_method_totals(&analysis->call_tree, &method_totals);
	assert_int_equal(totals_table_find(&method_totals, first, 0)->weight[0], 950);
	assert_int_equal(totals_table_find(&method_totals, second, 0)->weight[0], 350);

	_cleanup_vec_ call_frame_vec path = { 0 };
	call_tree_path(tree, callee, &path);
	const uint32_t methods[] = { first, second, first }, lines[] = { 8, 7, 0 };
	assert_int_equal(path.count, ARRAY_SIZE(methods));
	for (size_t i = 0; i < ARRAY_SIZE(methods); i++) {
		assert_int_equal(path.items[i].method, methods[i]);
		assert_int_equal(path.items[i].line, lines[i]);
	}
}

TEST(the_hottest_rows_of_an_array_are_the_first_of_all_its_rows_in_order)
{
	_cleanup_(totals_array_clear) struct totals_array array = totals_array_make(2, 500);
	struct totals_key keys[500];
	_cleanup_(totals_table_clear) struct totals_table sorted = { 0 };
	for (uint32_t id = 0; id < array.count; id++) {
		keys[id] = (struct totals_key){ { (uint32_t)test_random(5), id } };
		for (size_t event = 0; event < array.event_count; event++)
			totals_array_add_samples(&array, id, event, 1, test_random(6), 0);
		totals_add_row(totals_table_at(&sorted, keys[id].ids[0], id, 0), &array, id);
	}
	totals_table_sort(&sorted);
	const size_t wanted[] = { 0, 1, 2, 20, 249, 250, 500, SIZE_MAX };
	for (size_t i = 0; i < ARRAY_SIZE(wanted); i++) {
		_cleanup_vec_ u32_vec ids = { 0 };
		totals_array_find_hottest(&array, keys, wanted[i], &ids);
		assert_int_equal(ids.count, MIN(wanted[i], array.count));
		for (size_t place = 0; place < ids.count; place++)
			assert_int_equal(ids.items[place], sorted.rows.items[place].key[1]);
	}
}
