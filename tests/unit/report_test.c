#include <fcntl.h>
#include <jansson.h>
#include <libdeflate.h>

#include "tests/unit/test.h"

#include "client/analysis/diff/diff.h"
#include "client/analysis/source/source_roots.h"
#include "client/render/render.h"
#include "common/framing.h"
#include "proto/pprof.pb-c.h"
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

/* Four functions, which use up the page's budget of instructions. */
#define LONG_SLED_BYTES 65000
__asm__(".text\n.irp n, 0, 1, 2, 3\n.type long_sled_\\n, @function\n"
	"long_sled_\\n: .fill 65000, 1, 0x90\n.size long_sled_\\n, 65000\n.endr\n");
extern const char long_sled_0[];

TEST(past_its_budget_the_page_lists_hot_methods_whole_and_of_others_the_sampled_instructions)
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

TEST(a_small_page_lists_even_its_coldest_code_whole)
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

static char *render_as(const struct profile *profile, struct view view, enum report_format format, size_t *ret_size)
{
	char *text = NULL;
	size_t size;
	view.format = format;
	FILE *out = open_memstream(&text, ret_size ? ret_size : &size);
	render(profile, &view, out);
	fclose(out);
	return text;
}

static char *report_of(const Hotasm__Profile *message, enum report_format format)
{
	_cleanup_(profile_freep) struct profile *profile = open_message(message);
	assert_non_null(profile);
	return render_as(profile, VIEW_DEFAULTS, format, NULL);
}

static Pprof__Profile *pprof_of(const struct profile *profile, struct view view)
{
	static uint8_t packed[MIB];
	size_t size, packed_size;
	_cleanup_free_ char *compressed = render_as(profile, view, FORMAT_PPROF, &size);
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

/* Returns the new string's index. */
static uint32_t add_string(Hotasm__Profile *message, const char *text)
{
	ProtobufCBinaryData *strings = &message->strings;
	uint32_t index = 0;
	for (size_t i = 0; i < strings->len; i++)
		index += strings->data[i] == '\0';
	strings->data = xreallocarray(strings->data, strings->len + strlen(text) + 1, 1);
	memcpy(strings->data + strings->len, text, strlen(text) + 1);
	strings->len += strlen(text) + 1;
	return index;
}

/* Appends to a repeated field of an unpacked message. */
#define add_row(message, field, value) \
	((message)->field = xreallocarray((message)->field, (message)->n_##field + 1, sizeof(__typeof__(value))), \
	 (message)->field[(message)->n_##field++] = (value))

static void add_warning(Hotasm__Profile *message, const char *code, const char *text)
{
	Hotasm__Warning *warning = xcopy(&(Hotasm__Warning)HOTASM__WARNING__INIT, sizeof(*warning));
	warning->code = add_string(message, code);
	warning->message = add_string(message, text);
	add_row(message, warnings, warning);
}

TEST(every_format_gives_shares_by_weight)
{
	/* first_sled has 1% of the samples and 75% of the weight. */
	_cleanup_(profile_freep) struct profile *profile = make_weighted(20, 297, 1980);
	_cleanup_free_ char *text = render_as(profile, VIEW_DEFAULTS, FORMAT_TEXT, NULL);
	assert_contains(text, "  75.00%   unit-tests  first_sled\n  25.00%   unit-tests  second_sled\n");
	assert_contains(text, "so unequal in weight that they are worth about 36:");

	_cleanup_free_ char *collapsed = render_as(profile, VIEW_DEFAULTS, FORMAT_COLLAPSED, NULL);
	assert_string_equal(collapsed, "first_sled 1500\nsecond_sled 500\n");

	_cleanup_free_ char *json = render_as(profile, VIEW_DEFAULTS, FORMAT_JSON, NULL);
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
	_cleanup_free_ char *brief_text = render_as(brief, VIEW_DEFAULTS, FORMAT_TEXT, NULL);
	assert_contains(brief_text, "Profile for longer.");
	_cleanup_(profile_freep) struct profile *longer = make_weighted(40 * 20, 297, 40 * 1980);
	_cleanup_free_ char *longer_text = render_as(longer, VIEW_DEFAULTS, FORMAT_TEXT, NULL);
	assert_contains(longer_text, "75.00%");
	assert_null(strstr(longer_text, "shares are rough"));
}

TEST(collapsed_stacks_are_plain_counts_for_equal_weights_and_keep_the_share_of_light_stacks)
{
	_cleanup_(profile_freep) struct profile *even = make_weighted(1001, 1, 3);
	_cleanup_free_ char *text = render_as(even, VIEW_DEFAULTS, FORMAT_COLLAPSED, NULL);
	assert_string_equal(text, "first_sled 1001\nsecond_sled 3\n");

	/* Of the three methods, the last two have 0.4 of a mean sample each. */
	_cleanup_(message_freep) Hotasm__Profile *message = make_message();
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
	_cleanup_(message_freep) Hotasm__Profile *message = make_message();
	_cleanup_(profile_freep) struct profile *whole = open_message(message);
	add_warning(message, "lost-records", "Lost `<b>`.");
	_cleanup_(profile_freep) struct profile *cut = open_message(message);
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
	_cleanup_(profile_freep) struct profile *profile = open_message(message);
	profile->trial->frequency_hz = 1001;
	_cleanup_free_ char *text = render_as(profile, VIEW_DEFAULTS, FORMAT_TEXT, NULL);
	_cleanup_free_ char *line = xasprintf("WARNING: No kernel.%s\n", expected);
	assert_contains(text, line);
}

TEST(missing_cpu_time_is_told_once_and_only_from_a_cpu_clock)
{
	_cleanup_(message_freep) Hotasm__Profile *message = make_message();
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
	_cleanup_(profile_freep) struct profile *profile = open_message(message);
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

	message->program_path = add_string(message, "/opt/idle-program");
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

/* Both the root and an absolute path start from the test's directory. */
static int open_source(const char *directory, const char *path)
{
	_cleanup_free_ char *root = xasprintf("%s/%s", test_directory(), directory);
	_cleanup_free_ char *full = xasprintf("%s%s", path[0] == '/' ? test_directory() : "", path);
	const char *directories[] = { root };
	struct source_roots *roots = source_roots_new(&(word_vec){ directories, 1, 1 });
	_cleanup_close_ int fd = source_roots_open(roots, full);
	source_roots_free(roots);
	return MIN(fd, 0);
}

static void make_link(const char *target, const char *name)
{
	_cleanup_free_ char *path = xasprintf("%s/%s", test_directory(), name);
	assert_int_equal(symlink(target, path), 0);
}

TEST(source_is_read_only_from_under_a_root)
{
	test_write("project/src/main.c", "code");
	test_write("project/.env", "secret");
	test_write("project/.cargo/lib.rs", "code");
	test_write("project-secrets/key", "secret");
	make_link("../project-secrets/key", "project/key.c");
	make_link("../project-secrets", "project/vendor");
	make_link("src/main.c", "project/alias.c");
	make_link("project", "checkout");
	make_link("/dev/zero", "project/zero.c");

	assert_int_equal(open_source("project", "src/main.c"), 0);
	assert_int_equal(open_source("project", "/project/src/../alias.c"), 0);
	assert_int_equal(open_source("project", "/checkout/src/main.c"), 0);
	assert_int_equal(open_source("checkout", "/project/src/main.c"), 0);
	assert_int_equal(open_source("project/.cargo", "/project/.cargo/lib.rs"), 0);

	assert_int_equal(open_source("project", "/project-secrets/key"), -EXDEV);
	assert_int_equal(open_source("project", "../project-secrets/key"), -EXDEV);
	assert_int_equal(open_source("project", "/project/../project-secrets/key"), -EXDEV);
	assert_int_equal(open_source("project", "key.c"), -EXDEV);
	assert_int_equal(open_source("project", "vendor/key"), -EXDEV);
	assert_int_equal(open_source("project", ".env"), -EXDEV);
	assert_int_equal(open_source("project", "zero.c"), -ENOENT);
	assert_int_equal(open_source("project", "absent.c"), -ENOENT);
}

static uint32_t add_frame(Hotasm__Profile *message, uint32_t file, uint32_t line)
{
	add_row(message, frame_methods, 1U);
	add_row(message, frame_files, file);
	add_row(message, frame_lines, line);
	add_row(message, frame_bytecodes, -1);
	add_row(message, frame_parents, 0U);
	return (uint32_t)message->n_frame_methods - 1;
}

#define TEN_LINES "\n\n\n\n\n\n\n\n\nsecret\n"

TEST(the_page_holds_only_the_source_lines_of_the_functions_that_it_lists)
{
	_cleanup_(message_freep) Hotasm__Profile *message = make_message();
	_cleanup_free_ char *text = xasprintf("secret_before\nfirst_line\n\tbetween\nlast_line\nsecret_after\n%s%s",
					      TEN_LINES TEN_LINES TEN_LINES TEN_LINES, "far_line\n");
	uint32_t file = add_string(message, test_write("main.c", text));
	Hotasm__Code *code =
		message->codes[message->location_codes[message->stack_locations[message->count_stacks[0]]]];
	add_frame(message, file, 5);
	code->n_line_offsets = code->n_line_frames = 0;
	const uint32_t listed[] = { 4, 46, 2 };
	for (uint32_t offset = 0; offset < ARRAY_SIZE(listed); offset++) {
		uint32_t frame = add_frame(message, file, listed[offset]);
		add_row(code, line_offsets, offset);
		add_row(code, line_frames, frame);
	}
	_cleanup_(profile_freep) struct profile *profile = open_message(message);
	profile->trial->started_unix_ns = UINT64_MAX;

	const char *directories[] = { test_directory() };
	struct view view = VIEW_DEFAULTS;
	view.with_source = true;
	view.source_roots = (word_vec){ directories, 1, 1 };
	_cleanup_free_ char *page = render_as(profile, view, FORMAT_HTML, NULL), *blocks = replay_unpack_page(page);
	assert_contains(blocks,
			"{\"2\":\"first_line\",\"3\":\"        between\",\"4\":\"last_line\",\"46\":\"far_line\"}");
	assert_null(strstr(blocks, "secret"));

	view.with_source = false;
	_cleanup_free_ char *plain = render_as(profile, view, FORMAT_HTML, NULL),
			    *plain_blocks = replay_unpack_page(plain);
	assert_contains(plain_blocks, "main.c");
	assert_null(strstr(plain_blocks, "first_line"));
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
	_cleanup_(message_freep) Hotasm__Profile *message = make_message();
	size_t light = count_of(message, 100), heavy = count_of(message, 350);
	uint32_t in_first = message->stack_locations[message->count_stacks[light]];
	uint32_t in_second = message->stack_locations[message->count_stacks[heavy]];
	uint32_t first = message->codes[message->location_codes[in_first]]->method;
	uint32_t second = message->codes[message->location_codes[in_second]]->method;

	/* first_sled calls second_sled, in which first_sled is inlined. */
	uint32_t outer = add_frame(message, 0, 7), inlined = add_frame(message, 0, 8);
	message->frame_methods[inlined] = first;
	message->frame_parents[inlined] = outer;
	message->location_frames[in_second] = inlined;
	message->location_frames[in_first] = 0;
	uint32_t caller = message->count_stacks[light], callee = add_stack(message, in_second, caller);
	message->count_stacks[heavy] = callee;
	message->has_stacks = true;

	_cleanup_(profile_freep) struct profile *profile = open_message(message);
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
