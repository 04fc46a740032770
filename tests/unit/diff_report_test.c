#include "tests/unit/test.h"

#include <jansson.h>

#include "client/render/diff/benchmarks_report.h"
#include "client/render/diff/markdown.h"
#include "client/render/diff/units.h"
#include "client/render/diff/verdict.h"
#include "client/render/render.h"
#include "common/profile_check.h"
#include "common/text.h"
#include "tests/unit/replay.h"

#define GITHUB_COMMENT_LIMIT 65536
#define HOSTILE "`|@octocat [x](http://evil) </details> #1 \\"

#define assert_written(call, expected) \
	({ \
		_cleanup_free_ char *written = (call); \
		assert_string_equal(written, expected); \
	})

TEST(amounts_have_three_digits_and_a_readable_unit)
{
	assert_written(units_amount(0, true), "0");
	assert_written(units_amount(0.0123, true), "0.012 ns");
	assert_written(units_amount(9.996, true), "10.0 ns");
	assert_written(units_amount(999.4, true), "999 ns");
	assert_written(units_amount(999.6, true), "1.00 µs");
	assert_written(units_amount(7.2e12, true), "7200 s");
	assert_written(units_amount(12, false), "12");
	assert_written(units_amount(1.25e6, false), "1.25 M");
	assert_written(units_difference(-25e6, true), "-25.0 ms");
	assert_written(units_difference(25e6, true), "+25.0 ms");
	assert_written(units_ratio(1.004), "1.004");
	assert_written(units_ratio(0.333), "0.33");
}

static void assert_verdict(struct ratio total, const char *code, const char *finding, const char *gate)
{
	struct diff diff = { .cost = { .is_time = true, .source = COST_FROM_CPU_TIME, .total = total },
			     .has_gate = true,
			     .allowed = 0.05 };
	_cleanup_(verdict_text_clear) struct verdict_text text = verdict_text_make(&diff);
	assert_string_equal(text.code, code);
	assert_contains(text.finding, finding);
	assert_contains(text.gate ?: "none", gate);
}

#define MEASURED(value, from, to) ((struct ratio){ true, true, .ratio = (value), .low = (from), .high = (to) })

TEST(the_verdict_claims_no_more_than_the_runs_show)
{
	assert_verdict(MEASURED(1.5, 1.4, 1.6), "slower", "1.50 times the CPU time (95% interval 1.40 to 1.60)",
		       "fails");
	assert_verdict(MEASURED(1.02, 1.01, 1.03), "slower", "1.02 times", "passes: it allows 5%");
	assert_verdict(MEASURED(0.5, 0.4, 0.6), "faster", "0.50 times", "passes: it allows 5%");
	assert_verdict(MEASURED(1.1, 0.9, 1.3), "same", "0.90 to 1.30", "could hide");
	assert_verdict((struct ratio){ true, .ratio = 1.5, .low = 1.4, .high = 1.6 }, "noise-unknown",
		       "1.50 times the CPU time.", "fails");
	assert_verdict((struct ratio){ 0 }, "no-cost", "not whether it is slower", "none");
}

TEST(what_takes_more_cpu_time_but_ends_sooner_is_not_called_slower)
{
	struct diff diff = { .cost = { .is_time = true, .source = COST_FROM_CPU_TIME } };
	diff.cost.total = MEASURED(1.2, 1.1, 1.3);
	diff.cost.wall_ns = MEASURED(0.6, 0.5, 0.7);
	warnings_add(&diff.warnings, "wall-disagrees", "They do.");
	_cleanup_(verdict_text_clear) struct verdict_text text = verdict_text_make(&diff);
	assert_string_equal(text.headline, "Costlier");
	assert_contains(text.advice, "it is faster: it takes 0.60 times the wall time");
	warnings_clear(&diff.warnings);
}

TEST(a_wide_interval_is_not_passed_off_as_no_change)
{
	struct diff diff = { .cost = { .source = COST_FROM_CPU_TIME, .total = MEASURED(1.4, 0.75, 2.6) } };
	_cleanup_(verdict_text_clear) struct verdict_text wide = verdict_text_make(&diff);
	assert_contains(wide.advice, "vary too much");
	diff.cost.total = MEASURED(1.01, 0.99, 1.03);
	_cleanup_(verdict_text_clear) struct verdict_text narrow = verdict_text_make(&diff);
	assert_null(narrow.advice);
}

TEST(any_text_makes_one_code_span_of_bounded_size)
{
	for (int i = 0; i < 2000; i++) {
		_cleanup_vec_ byte_vec bytes = { 0 };
		for (int copy = 0; copy < i % 4; copy++)
			vec_append(&bytes, HOSTILE "日本語\n", strlen(HOSTILE "日本語\n"));
		if (bytes.count > 0)
			test_damage(&bytes);
		vec_add(&bytes, '\0');
		_cleanup_free_ char *text = NULL;
		size_t size, limit = 8 + (size_t)i % 101;
		FILE *out = open_memstream(&text, &size);
		markdown_code((const char *)bytes.items, limit, out);
		fclose(out);
		assert_true(text[0] == '`' && text_is_sanitized(text));
		assert_int_equal(strcspn(text + 1, "`|"), size - 2);
		assert_in_range(size, 3, 4 * limit + 16);
	}
}

static char *print(const struct diff *diff)
{
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);
	diff_report_print(diff, out);
	fclose(out);
	return text;
}

static struct profile *make_profile(void)
{
	struct resolver *resolver = replay_begin("main");
	for (int i = 0; i < 100; i++)
		replay_sample(resolver, 0, (uintptr_t)print, 1000);
	_cleanup_vec_ byte_vec bytes = { 0 };
	replay_end(resolver, NS_PER_S, &bytes);
	return replay_open(cursor_of(bytes.items, bytes.count), 1);
}

TEST(a_comment_fits_github_and_has_a_targets_text_only_as_code)
{
	_cleanup_(profile_freep) struct profile *profile = make_profile();
	struct view view = VIEW_DEFAULTS;
	view.format = FORMAT_MARKDOWN;
	view.top = UINT64_MAX;
	_cleanup_(analysis_freep) struct analysis *analysis = analysis_new(profile, &view);
	_cleanup_(diff_clear) struct diff diff;
	replay_diff(analysis, analysis, &diff);

	_cleanup_free_ char *name = xasprintf(HOSTILE "%5000s" HOSTILE, "");
	diff.labels[0] = diff.labels[1] = diff.shown_name = name;
	for (int i = 0; i < 200; i++) {
		struct change change = { .name = name, .inlining = { INLINING_NOW_INLINED, name } };
		vec_insert(&diff.methods, 0, change);
		change.place = name;
		vec_insert(&diff.lines, 0, change);
		vec_insert(&diff.own_lines, 0, change);
		warnings_add(&diff.side_warnings[1], "test", "%s", name);
	}
	warnings_add(&diff.warnings, "test", "%s", name);
	_cleanup_free_ char *text = print(&diff);
	assert_in_range(strlen(text), 1, GITHUB_COMMENT_LIMIT);
	assert_true(starts_with(text, "**"));
	assert_contains(text, "(180 more that changed)");
	assert_contains(text, "The warnings about the profiles do not fit");
	bool is_code = false;
	for (const char *at = text; *at; at++) {
		is_code ^= *at == '`';
		assert_true(is_code || !(starts_with(at, "@octocat") || starts_with(at, "http:")));
	}
	assert_false(is_code);
}

TEST(the_json_of_benchmarks_holds_their_diffs_and_is_the_diff_of_an_only_one)
{
	_cleanup_(profile_freep) struct profile *profile = make_profile();
	struct view view = VIEW_DEFAULTS;
	view.format = FORMAT_JSON;
	_cleanup_(analysis_freep) struct analysis *analysis = analysis_new(profile, &view);
	_cleanup_(diff_clear) struct diff diff;
	replay_diff(analysis, analysis, &diff);
	_cleanup_free_ char *report = print(&diff);
	struct benchmark_diff benchmarks[] = { { "gone", { 1, 0 } },
					       { HOSTILE, { 1, 1 }, report },
					       { "other", { 1, 1 }, report } };
	for (size_t compared = 0; compared < ARRAY_SIZE(benchmarks); compared++) {
		_cleanup_free_ char *text = NULL;
		size_t size;
		FILE *out = open_memstream(&text, &size);
		benchmarks_report_print(&(benchmark_diff_vec){ benchmarks, 1 + compared }, &view, out);
		fclose(out);

		json_t *document = json_loads(text, JSON_REJECT_DUPLICATES, NULL), *diffs;
		int format;
		const char *gone;
		assert_int_equal(json_unpack(document, "{si so s[s!]}", "format", &format, "benchmarks", &diffs,
					     "only_before", &gone),
				 0);
		assert_string_equal(gone, "gone");
		assert_int_equal(json_array_size(diffs), compared);
		json_t *first = json_array_get(diffs, 0);
		assert_int_equal(json_array_size(json_object_get(first, "listing")) > 0, compared > 0);
		assert_int_equal(json_equal(json_object_get(document, "methods"), json_object_get(first, "methods")),
				 compared == 1);
		json_decref(document);
	}
}

TEST(a_warning_that_both_sides_have_is_printed_once)
{
	_cleanup_(profile_freep) struct profile *profile = make_profile();
	struct view view = VIEW_DEFAULTS;
	_cleanup_(analysis_freep) struct analysis *analysis = analysis_new(profile, &view);
	_cleanup_(diff_clear) struct diff diff;
	replay_diff(analysis, analysis, &diff);
	for (int side = 0; side < 2; side++)
		warnings_add(&diff.side_warnings[side], "test", "Twice.");
	_cleanup_free_ char *text = print(&diff);
	assert_contains(text, "WARNING: (both) Twice.");
	assert_null(strstr(strstr(text, "Twice.") + 1, "Twice."));
}

TEST(a_profile_with_more_warnings_than_any_daemon_writes_is_refused)
{
	Hotasm__Warning warning = HOTASM__WARNING__INIT, *warnings[MAX_PROFILE_WARNINGS + 1];
	for (size_t i = 0; i < ARRAY_SIZE(warnings); i++)
		warnings[i] = &warning;
	Hotasm__Profile message = HOTASM__PROFILE__INIT;
	message.strings = (ProtobufCBinaryData){ 1, (uint8_t *)"" };
	message.warnings = warnings;
	for (size_t count = MAX_PROFILE_WARNINGS; count <= ARRAY_SIZE(warnings); count++) {
		message.n_warnings = count;
		assert_string_equal(profile_check(&message, 1) ?: "sound",
				    count > MAX_PROFILE_WARNINGS ? "warnings" : "sound");
	}
}
