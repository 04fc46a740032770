#include <jansson.h>

#include "tests/unit/test.h"

#include "tests/unit/sketch.h"

/* `size` was sampled where it is inlined, and `grow` was really called from an inlined `add`. */
static struct sketch sketch_java(bool is_approximate)
{
	struct sketch sketch = sketch_new();
	sketch.is_approximate = is_approximate;
	sketch_sample(&sketch, 60, "stub A.java 1 + bench A.java 2 + size B.java 3");
	sketch_sample(&sketch, 30, "stub A.java 1 + add B.java 4 > grow B.java 5");
	sketch_sample(&sketch, 10, "stub A.java 1 + fill B.java 6 > [kernel]![kernel] - 0");
	return sketch;
}

static char *render(const struct sketch *sketch, enum report_format format, const char *method_pattern)
{
	struct view view = VIEW_DEFAULTS;
	view.format = format;
	view.method_pattern = method_pattern;
	view.sections |= SECTION_TREE;
	view.hot_threshold = 0.01;
	return sketch_render(sketch, &view);
}

TEST(only_the_interrupted_frames_of_approximate_code_are_marked)
{
	_cleanup_(sketch_clear) struct sketch sketch = sketch_java(true);
	_cleanup_free_ char *stacks = render(&sketch, FORMAT_COLLAPSED, NULL);
	assert_string_equal(stacks, "stub;~bench;~size 60\nstub;add;grow 30\nstub;~fill;[kernel] 10\n");

	_cleanup_free_ char *text = render(&sketch, FORMAT_TEXT, NULL);
	assert_contains(text, " 100.00%  stub\n  60.00%  ~bench\n  60.00%  ~size\n  30.00%  add\n");
	assert_contains(text, "  60.00%   ~B.java:3  size\n");
	assert_contains(text, "called from add (B.java:4), inlined in stub\n");
	assert_contains(text, "called from ~fill (B.java:6), inlined in stub\n");
	assert_contains(text, "└ ~size  [inlined]\n");
	assert_contains(text, "├ add  [inlined]\n");
}

TEST(calls_from_one_line_are_one_row_of_callers)
{
	_cleanup_(sketch_clear) struct sketch sketch = sketch_new();
	Hotasm__Profile *message = sketch.message;
	static const char *const stacks[] = { "once a.c 2 > leaf a.c 9", "twice a.c 5 > leaf a.c 9",
					      "twice a.c 5 > leaf a.c 9" };
	uint32_t leaf = 0;
	for (size_t i = 0; i < ARRAY_SIZE(stacks); i++) {
		sketch_sample(&sketch, i == 0 ? 40 : 30, stacks[i]);
		/* A sketch gives each frame a code of its own, but these samples are to be in one region. */
		uint32_t *location = &message->stack_locations[message->n_stack_locations - 1];
		*location = leaf = leaf ?: *location;
	}
	_cleanup_free_ char *text = render(&sketch, FORMAT_TEXT, NULL);
	assert_contains(text, "  60.00%  called from twice (a.c:5)\n  40.00%  called from once (a.c:2)\n\n");
}

TEST(a_history_is_told_under_the_hottest_compilation_that_has_it)
{
	_cleanup_(sketch_clear) struct sketch sketch = sketch_new();
	static const char *const stacks[] = { "c2!tick A.java 1", "c2!tick A.java 1", "c1!tick A.java 1",
					      "c2!tock A.java 2" };
	for (size_t i = 0; i < ARRAY_SIZE(stacks); i++) {
		sketch_sample(&sketch, 40 - 10 * i, stacks[i]);
		Hotasm__Code *code = sketch.message->codes[sketch.message->n_codes - 1];
		code->recompiles = code->decompiles = 1;
	}
	_cleanup_free_ char *text = render(&sketch, FORMAT_TEXT, "t*ck");
	assert_contains(text,
			"region 1>\n\nRecompiled at this tier at least 1 time during the trial.\nSince it started");
	assert_contains(text, "region 2>\n\n....");
	assert_contains(text, "region 3>\n\nRecompiled at this tier at least 1 time during the trial.\n\n");
	assert_contains(text,
			"region 4>\n\nRecompiled at this tier at least 1 time during the trial.\nSince it started");
}

TEST(exact_code_has_no_marks)
{
	_cleanup_(sketch_clear) struct sketch sketch = sketch_java(false);
	_cleanup_free_ char *text = render(&sketch, FORMAT_TEXT, "*"), *json = render(&sketch, FORMAT_JSON, "*");
	assert_contains(text, "  60.00%   B.java:3  size\n");
	assert_null(strchr(text, '~'));
	assert_null(strstr(json, "\"approximate\":"));
	assert_contains(json, "\"approximate_inlined_methods\":[],\"approximate_lines\":[]");
}

TEST(approximate_rows_stay_out_of_the_released_json_lists)
{
	_cleanup_(sketch_clear) struct sketch sketch = sketch_java(true);
	_cleanup_free_ char *json = render(&sketch, FORMAT_JSON, NULL);
	assert_contains(json, "\"inlined_methods\":[{\"method\":\"[kernel]\",\"samples\":[10],\"weight\":[10]},{"
			      "\"method\":\"[unknown]\"");
	assert_contains(json, "\"lines\":[],");
	assert_contains(json,
			"\"approximate_lines\":[{\"method\":\"size\",\"file\":\"B.java\",\"line\":3,\"samples\":[60]");
	assert_contains(json, "{\"method\":\"bench\",\"samples\":[60],\"weight\":[60],\"approximate\":true}");
	assert_contains(json, "{\"method\":\"add\",\"samples\":[30],\"weight\":[30]}");
}

TEST(a_method_that_exists_only_inlined_is_found_and_has_an_inline_tree)
{
	_cleanup_(sketch_clear) struct sketch sketch = sketch_java(false);
	_cleanup_free_ char *text = render(&sketch, FORMAT_TEXT, "bench"),
			    *json = render(&sketch, FORMAT_JSON, "bench");
	assert_contains(text, "   total    self  bytes\n"
			      "  60.00%              0  stub\n"
			      "  60.00%              0  └ bench  line 1 @0\n"
			      "  60.00%  60.00%      1    └ size  line 2 @0\n");
	assert_null(strstr(text, "Hottest Region 2"));
	assert_null(strstr(text, "No sampled method"));
	assert_contains(json,
			"{\"method\":\"size\",\"depth\":2,\"bytes\":1,\"call_line\":2,\"call_bci\":0,\"samples\":[60],"
			"\"weight\":[60],\"total\":{\"samples\":[60],\"weight\":[60]}}]");
}

TEST(streamed_json_escapes_names)
{
	_cleanup_(sketch_clear) struct sketch sketch = sketch_new();
	sketch_sample(&sketch, 1, "a\"b A.java 1 > c\\d A\".java 2 + e\"\033 A.java 3");
	_cleanup_free_ char *text = render(&sketch, FORMAT_JSON, "*");
	json_t *json = json_loads(text, JSON_REJECT_DUPLICATES, NULL);
	const char *caller = NULL, *inlined = NULL;
	assert_int_equal(json_unpack(json, "{s[{s[{ss}] s[{}{ss}]}]}", "regions", "callers", "method", &caller,
				     "inline_tree", "method", &inlined),
			 0);
	assert_string_equal(caller, "a\"b");
	assert_string_equal(inlined, "e\"\\x1b");
	json_decref(json);
}

TEST(interpreted_time_goes_to_its_method_and_line)
{
	_cleanup_(sketch_clear) struct sketch sketch = sketch_new();
	sketch_sample(&sketch, 70, "interpreter!main A.java 1 > interpreter!work A.java 7 > interpreter!iload - 0");
	sketch_sample(&sketch, 20, "interpreter!main A.java 1 > interpreter!work A.java 7 > interpreter!iadd - 0");
	sketch_sample(&sketch, 10, "compiled A.java 9 > interpreter!entry - 0");
	_cleanup_free_ char *text = render(&sketch, FORMAT_TEXT, "work");
	assert_contains(text, "  90.00%   interpreter  work\n  10.00%   interpreter  entry\n");
	assert_contains(text, "  90.00%   A.java:7  work\n");
	assert_contains(text, "  70.00%   A.java:7  work @0\n");
	assert_null(strstr(text, "No sampled method"));
	assert_null(strstr(text, "--stacks"));
}

TEST(interpreted_time_without_stacks_says_what_it_needs)
{
	_cleanup_(sketch_clear) struct sketch sketch = sketch_new();
	sketch.message->has_stacks = false;
	sketch_sample(&sketch, 1, "interpreter!iload - 0");
	_cleanup_free_ char *json = render(&sketch, FORMAT_JSON, NULL);
	assert_contains(json, "100.0% of the samples are in the JVM's interpreter");
}

TEST(totals_leave_out_start_up_frames_but_no_function_of_the_users)
{
	_cleanup_(sketch_clear) struct sketch sketch = sketch_new();
	sketch_sample(&sketch, 40, "libc.so.6!clone3 - 0 > libc.so.6!start_thread - 0 > start_thread - 0 > spin - 0");
	sketch_sample(&sketch, 30,
		      "_start - 0 > libc.so.6!__libc_start_main - 0 > libc.so.6!libc.so.6+0x10 - 0 > main - 0 > "
		      "libc.so.6!clone3 - 0");
	sketch_sample(&sketch, 20,
		      "libc.so.6!clone3 - 0 > libjvm.so!libjvm.so+0x10 - 0 > runtime_stub!call_stub - 0 > "
		      "java.lang.Thread::run T.java 1 + task A.java 2 > callee A.java 3");
	sketch_sample(&sketch, 10,
		      "libc.so.6!clone3 - 0 > libjvm.so!libjvm.so+0x20 - 0 > libjvm.so!libjvm.so+0x30 - 0");
	_cleanup_free_ char *text = render(&sketch, FORMAT_TEXT, NULL), *json = render(&sketch, FORMAT_JSON, NULL);
	assert_contains(text, "..\n  40.00%  start_thread\n  40.00%  spin\n  30.00%  clone3\n  30.00%  main\n"
			      "  20.00%  java.lang.Thread::run\n  20.00%  task\n  20.00%  callee\n"
			      "  10.00%  libjvm.so+0x20\n  10.00%  libjvm.so+0x30\n");
	assert_contains(json, "\"totals\":[{\"method\":\"clone3\",\"samples\":[100]");
}
