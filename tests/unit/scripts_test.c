/* JavaScript's and Python's frames in reports. */
#include "tests/unit/test.h"

#include <resolv.h>

#include "client/analysis/scripts/original_lines.h"
#include "client/commands/diagnosis.h"
#include "client/render/render.h"
#include "tests/unit/replay.h"
#include "tests/unit/sketch.h"

#define ALL_SECTIONS (SECTION_REGIONS | SECTION_TABLES | SECTION_SOURCE)

static struct profile *open_sketch(const struct sketch *sketch)
{
	_cleanup_vec_ byte_vec bytes = { 0 };
	vec_reserve(&bytes, hotasm__profile__get_packed_size(sketch->message));
	return replay_open(cursor_of(bytes.items, hotasm__profile__pack(sketch->message, bytes.items)), 1);
}

/* The test's directory is the source root. */
static struct view wide_view(void)
{
	static const char *roots[1];
	struct view view = VIEW_DEFAULTS;
	roots[0] = test_directory();
	view.source_roots = (word_vec){ roots, 1, 1 };
	view.sections = ALL_SECTIONS;
	view.width = 1000;
	return view;
}

static char *report(const struct sketch *sketch, struct view view)
{
	char *text = NULL;
	size_t size;
	_cleanup_(profile_freep) struct profile *profile = open_sketch(sketch);
	original_lines_apply(&profile, 1, &view);
	FILE *out = open_memstream(&text, &size);
	render(profile, &view, out);
	fclose(out);
	return text;
}

static void sample_python(struct sketch *sketch)
{
	test_write("a.py", "import json\ndef work(x):\n    x += 1\n    json.dumps(x)\nwork(1)\n");
	test_write("env/lib/python3.12/json/a.py", "def dumps(): pass\n");
	test_write("env/site-packages/b.py", "def load(): pass\n");
	sketch_sample(sketch, 50,
		      "python!<module> $/a.py 5 > python!work $/a.py 3 > python3.12!_PyEval_EvalFrameDefault - 0");
	sketch_sample(
		sketch, 40,
		"python!<module> $/a.py 5 > python!work $/a.py 4 > python!dumps $/env/lib/python3.12/json/a.py 1 > "
		"python3.12!encode - 0");
	sketch_sample(sketch, 10,
		      "python!<module> $/a.py 1 > python!load $/env/site-packages/b.py 1 > "
		      "python3.12!_PyEval_EvalFrameDefault - 0");
}

TEST(a_python_line_has_its_bytecodes_as_self_time_and_native_code_in_its_total)
{
	_cleanup_(sketch_clear) struct sketch sketch = sketch_new();
	sample_python(&sketch);
	struct view view = wide_view();
	_cleanup_free_ char *text = report(&sketch, view);
	assert_contains(text, "  50.00%   50.00%       3      x += 1\n           40.00%       4      json.dumps(x)\n");
	assert_contains(text, "\nwork\n");
	assert_contains(text, " python3.12  work\n");
	assert_contains(text, "  50.00%  in other code that own lines called\n");
	assert_null(strstr(text, "def dumps"));
	assert_null(strstr(text, "def load"));
	view.method_pattern = "work";
	_cleanup_free_ char *method = report(&sketch, view);
	assert_contains(method, "Interpreted Lines");
	assert_null(strstr(method, "@-1"));
}

TEST(a_script_without_stacks_is_told_to_record_them_and_not_to_build_with_g)
{
	_cleanup_(sketch_clear) struct sketch python = sketch_new(), node = sketch_new();
	sketch_sample(&python, 1, "python3.12!_PyEval_EvalFrameDefault - 0");
	sketch_sample(&node, 1, "interpreter!Builtins_AddHandler - 0");
	sketch_sample(&node, 1, "turbofan!emit node:events 7:3");
	python.message->has_stacks = node.message->has_stacks = false;
	_cleanup_free_ char *first = report(&python, wide_view()), *second = report(&node, wide_view());
	assert_contains(first, "100.0% of the samples are in CPython itself");
	assert_contains(second, "The only source lines in these samples are libraries'. To study");
	assert_null(strstr(second, "JVM"));
}

/* Line 1 of the script has line 2 of the source, from column 19 on line 3, and from column 26 on line 4. */
#define SOURCE "type T = number;\nfunction work(n: T) {\n  n *= 3;\n  return n + 1;\n}\n"
#define SCRIPT "function work(n) {n *= 3;return n + 1;}\n"
#define MAP "{\"version\":3,\"sources\":[\"../src/a.ts\"],\"mappings\":\"AACA,kBACE,OACA\"}"

static void sample_script(struct sketch *sketch, const char *prefix, const char *name)
{
	_cleanup_free_ char *path = xasprintf("%s%s/%s", prefix, prefix[0] == '/' ? "" : test_directory(), name);
	_cleanup_free_ char *first = xasprintf("'turbofan!work| %s:1:14' %s 1:21", path, path);
	_cleanup_free_ char *second =
		xasprintf("'interpreter!work| %s:1:14' %s 1:35 > interpreter!Builtins_AddHandler - 0", path, path);
	sketch_sample(sketch, 3, first);
	sketch_sample(sketch, 1, second);
}

static void check_original_lines(const char *prefix, const char *name)
{
	_cleanup_(sketch_clear) struct sketch sketch = sketch_new();
	sample_script(&sketch, prefix, name);
	_cleanup_free_ char *text = report(&sketch, wide_view());
	assert_contains(text, "  75.00%   75.00%       3    n *= 3;\n  25.00%   25.00%       4    return n + 1;\n");
	assert_contains(text, "work (a.ts:3)");
	assert_null(strstr(text, "a.js"));
}

TEST(typescript_gets_its_own_lines_from_a_named_an_inline_or_a_hidden_map)
{
	char encoded[256];
	b64_ntop((const uint8_t *)MAP, strlen(MAP), encoded, sizeof(encoded));
	_cleanup_free_ char *with_map =
		xasprintf(SCRIPT "//# sourceMappingURL=data:application/json;charset=utf-8;base64,%s\r\n", encoded);
	test_write("src/a.ts", SOURCE);
	test_write("my dist/a.js", with_map);
	check_original_lines("file://", "my%20dist/a.js");

	test_write("dist/a.js", SCRIPT);
	test_write("dist/a.js.map", MAP);
	check_original_lines("", "dist/a.js");

	test_write("dist/a.js", SCRIPT "//# sourceMappingURL=../maps/a.map\n");
	test_write("dist/a.js.map", "{}");
	test_write("maps/a.map", MAP);
	check_original_lines("/container", "dist/a.js");
}

static void check_refusal(const char *script, const char *map, const char *warning)
{
	_cleanup_(sketch_clear) struct sketch sketch = sketch_new();
	test_write("src/a.ts", SOURCE);
	test_write("dist/a.js", script);
	test_write("dist/a.js.map", map);
	sample_script(&sketch, "", "dist/a.js");
	_cleanup_free_ char *text = report(&sketch, wide_view());
	assert_contains(text, warning);
	assert_contains(text, "work (a.js:1)");
	assert_null(strstr(text, "a.ts"));
}

TEST(a_source_map_that_cannot_be_trusted_leaves_the_lines_of_the_script)
{
	check_refusal("'use strict';\n" SCRIPT, MAP, "a.js is not the text that ran, so its source map was not used");
	check_refusal(SCRIPT, "{\"version\":3,\033[2J", "a.js.map was not used: it is not JSON");
	check_refusal(SCRIPT "//# sourceMappingURL=data:;base64,!", MAP, "is a damaged data: URL");
	test_write(".private/a.map", MAP);
	check_refusal(SCRIPT "//# sourceMappingURL=../.private/a.map", MAP,
		      "cannot be read under the current directory");
}

TEST(typescript_that_a_loader_compiled_in_memory_gets_none_of_its_lines)
{
	_cleanup_(sketch_clear) struct sketch sketch = sketch_new();
	test_write("a.ts", SOURCE);
	sample_script(&sketch, "", "a.ts");
	_cleanup_free_ char *text = report(&sketch, wide_view());
	assert_contains(text, "work (a.ts (as run):1)");
	assert_contains(text, "a loader such as tsx");
	assert_null(strstr(text, "type T"));
}

TEST(the_runs_of_a_comparison_all_get_original_lines_or_none_does)
{
	test_write("dist/a.js", SCRIPT);
	test_write("dist/a.js.map", MAP);
	struct view view = wide_view();
	_cleanup_(sketch_clear) struct sketch before = sketch_new(), after = sketch_new();
	sketch_sample(&before, 1, "turbofan!work $/dist/a.js 9:3");
	sketch_sample(&after, 1, "turbofan!work $/dist/a.js 1:21");
	struct profile *runs[] = { open_sketch(&before), open_sketch(&after), open_sketch(&after) };
	original_lines_apply(runs, 2, &view);
	assert_int_equal(profile_frame(runs[1], (uint32_t)runs[1]->frame_count - 1).line, 1);
	original_lines_apply(runs + 1, 2, &view);
	assert_int_equal(profile_frame(runs[1], (uint32_t)runs[1]->frame_count - 1).line, 3);
	for (size_t i = 0; i < ARRAY_SIZE(runs); i++)
		profile_free(runs[i]);
}

TEST(functions_of_one_name_are_shown_with_their_places)
{
	_cleanup_(sketch_clear) struct sketch sketch = sketch_new();
	sketch_sample(&sketch, 3, "'turbofan!(anonymous)| /srv/shop/releases/2/server/lib/cart.js:7:14' - 0");
	sketch_sample(&sketch, 2, "'turbofan!(anonymous)| file:///srv/shop/releases/2/server/lib/till.mjs:9:2' - 0");
	sketch_sample(&sketch, 1, "'turbofan!alone| /srv/cart.js:1:9' - 0");
	_cleanup_free_ char *text = report(&sketch, wide_view());
	assert_contains(text, "turbofan  (anonymous) cart.js:7:14\n");
	assert_contains(text, "turbofan  (anonymous) till.mjs:9:2\n");
	assert_contains(text, "turbofan  alone\n");
}

static char *verdict(enum script_runtime runtime, const char *stack, Hotasm__Backend backend, const char *warning)
{
	char *text = NULL;
	size_t size;
	_cleanup_(sketch_clear) struct sketch sketch = sketch_new();
	sketch_sample(&sketch, 1, stack);
	_cleanup_(profile_freep) struct profile *profile = open_sketch(&sketch);
	profile->trial->backend = backend;
	if (warning)
		profile_add_warning(profile, warning, "It is too new.");
	FILE *out = open_memstream(&text, &size);
	diagnosis_judge_runtime(runtime, profile, NULL, out);
	fclose(out);
	return text;
}

TEST(doctor_says_ok_of_a_runtime_only_if_it_saw_a_function)
{
	static const struct {
		enum script_runtime runtime;
		Hotasm__Backend backend;
		const char *stack, *warning, *start;
	} cases[] = {
		{ SCRIPT_V8, HOTASM__BACKEND__PERF, "maglev!f a.js 1:1", NULL,
		  "ok       JavaScript  functions, lines" },
		{ SCRIPT_V8, HOTASM__BACKEND__BPF, "jit!JS:*f - 0", NULL,
		  "ok       JavaScript  functions are named from" },
		{ SCRIPT_V8, HOTASM__BACKEND__BPF, "epoll_wait - 0", NULL, "limited  JavaScript  no function" },
		{ SCRIPT_V8, HOTASM__BACKEND__BPF, "f - 0", "v8-unknown", "limited  JavaScript  It is too new." },
		{ SCRIPT_CPYTHON, HOTASM__BACKEND__BPF, "python!f a.py 1", NULL, "ok       Python " },
		{ SCRIPT_CPYTHON, HOTASM__BACKEND__PERF, "f - 0", NULL, "limited  Python      the frames of running" },
		{ SCRIPT_CPYTHON, HOTASM__BACKEND__BPF, "f - 0", "python-unknown",
		  "limited  Python      It is too new." },
	};
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		_cleanup_free_ char *text =
			verdict(cases[i].runtime, cases[i].stack, cases[i].backend, cases[i].warning);
		assert_contains(text, cases[i].start);
	}
}
