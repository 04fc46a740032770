#include <jansson.h>

#include "tests/unit/test.h"

#include "client/analysis/source/library_paths.h"
#include "common/text.h"
#include "tests/unit/replay.h"
#include "tests/unit/sketch.h"

/* The root is a directory of the test's. Warnings come back on one line each. */
static char *report(const struct sketch *sketch, const char *root, struct view view)
{
	_cleanup_free_ char *directory = xasprintf("%s/%s", test_directory(), root);
	const char *directories[] = { directory };
	view.source_roots = (word_vec){ directories, 1, 1 };
	view.sections = SECTION_SOURCE;
	view.width = view.width == PIPE_WIDTH ? 1000 : view.width;
	return sketch_render(sketch, &view);
}

/* Each own line as "path:line self/total", with the path from the test's directory on, and then each warning. */
static char *own_lines(const struct sketch *sketch, const char *root)
{
	struct view view = VIEW_DEFAULTS;
	view.format = FORMAT_JSON;
	_cleanup_free_ char *text = report(sketch, root, view);
	json_t *parsed = json_loads(text, 0, NULL), *row;
	char *list = NULL;
	size_t size, index;
	FILE *out = open_memstream(&list, &size);
	fputc('[', out);
	json_array_foreach(json_object_get(parsed, "own_lines"), index, row)
	{
		const char *path;
		int line, self, total;
		assert_int_equal(json_unpack(row, "{ss si s[i] s{s[i]}}", "path", &path, "line", &line, "samples",
					     &self, "total", "samples", &total),
				 0);
		fprintf(out, "%s%s:%d %d/%d", index ? ", " : "", path + strlen(test_directory()) + 1, line, self,
			total);
	}
	fputc(']', out);
	json_array_foreach(json_object_get(parsed, "warnings"), index, row)
		fprintf(out, "\n%s", json_string_value(json_object_get(row, "message")));
	fclose(out);
	json_decref(parsed);
	return list;
}

static const char program[] = "int walk(int n) {\n"
			      "\tv.push_back(n);\n"
			      "\treturn walk(n - 1) + cos(n);\n"
			      "}\n"
			      "int main() {\n"
			      "\twalk(9);\n"
			      "}\n";

static void sample_program(struct sketch *sketch)
{
	sketch_sample(sketch, 50,
		      "main $/p/a.cc 6 > walk $/p/a.cc 3 > walk $/p/a.cc 3 > walk $/p/a.cc 2 + push_back "
		      "/usr/include/c++/12/vector 9");
	sketch_sample(sketch, 30, "main $/p/a.cc 6 > walk $/p/a.cc 3 > walk $/p/a.cc 3 > cos ./math/cos.c 1");
	sketch_sample(sketch, 10, "main $/p/a.cc 6 + walk $/p/a.cc 3");
	sketch_sample(sketch, 10, "start ./nptl/start.c 1");
}

TEST(an_own_line_is_charged_for_inlined_code_and_once_for_recursion)
{
	test_write("p/a.cc", program);
	_cleanup_(sketch_clear) struct sketch sketch = sketch_new();
	sample_program(&sketch);
	_cleanup_free_ char *lines = own_lines(&sketch, "p"), *text = report(&sketch, "p", VIEW_DEFAULTS);
	assert_contains(lines, "[p/a.cc:2 50/50, p/a.cc:3 10/90, p/a.cc:6 0/90]");
	assert_contains(text, "                        1  int walk(int n) {\n"
			      "  50.00%   50.00%       2          v.push_back(n);\n"
			      "  10.00%   90.00%       3          return walk(n - 1) + cos(n);\n");
	assert_contains(text, "  60.00%   90.00%  <total for function 1>\n");
	assert_contains(text, "           90.00%  <total for function 2>\n");
	assert_contains(text, "  30.00%  in other code that own lines called\n  10.00%  with no own line, in module\n");
}

TEST(the_source_view_honours_method_top_threshold_and_counts)
{
	test_write("p/a.cc", program);
	_cleanup_(sketch_clear) struct sketch sketch = sketch_new();
	sample_program(&sketch);
	struct view top = VIEW_DEFAULTS, method = top, threshold = top, absent = top;
	top.top = 1;
	method.method_pattern = "ma*";
	method.counts = COUNTS_RAW;
	threshold.hot_threshold = 0.95;
	absent.method_pattern = "cos";
	_cleanup_free_ char *few = report(&sketch, "p", top), *one = report(&sketch, "p", method);
	_cleanup_free_ char *hot = report(&sketch, "p", threshold), *none = report(&sketch, "p", absent);
	assert_contains(few, "other 1 functions");
	assert_contains(few, "other 1 own lines");
	assert_contains(one, "\nmain\n");
	assert_contains(one, "          90       6          walk(9);\n");
	assert_null(strstr(one, "Own Function 2"));
	assert_contains(hot, "\nwalk\n");
	assert_null(strstr(hot, "Own Function 2"));
	assert_contains(none, "No sampled function of your own matches --method");
}

TEST(a_closure_is_shown_within_its_function_and_approximate_lines_are_marked)
{
	test_write("p/A.java", "class A { void run() {\nlist.forEach(x ->\nwork(x));\nreturn; }}\n");
	_cleanup_(sketch_clear) struct sketch sketch = sketch_new();
	sketch_sample(&sketch, 10, "A::run A.java 4");
	sketch.is_approximate = true;
	sketch_sample(&sketch, 90, "A::run A.java 2 > A::lambda$run$0 A.java 3");
	_cleanup_free_ char *text = report(&sketch, "p", VIEW_DEFAULTS);
	assert_contains(text, "A::run, and 1 more on the same lines\n");
	assert_contains(text, "           90.00%       2  list.forEach(x ->\n"
			      "  90.00%   90.00%      ~3  work(x));\n"
			      "  10.00%   10.00%       4  return; }}\n");
	assert_contains(text, " 100.00%  100.00%  <total for function 1>\n");
}

TEST(a_foreign_or_java_path_is_found_by_its_tail)
{
	test_write("p/checkout/net/util.c", "void send_all() {}\n");
	test_write("p/checkout/disk/util.c", "void send_all() {} void sync_all() {}\n");
	test_write("p/checkout/main.c", "int main() {}\n");
	test_write("p/core/src/main/java/com/x/Job.java", "package com.x; class Job {}\n");
	test_write("p/core/src/main/java/com/y/Job.java", "package com.y; class Job {}\n");
	test_write("p/Flat.java", "package com.x; class Flat {}\n");
	_cleanup_(sketch_clear) struct sketch sketch = sketch_new();
	sketch_sample(&sketch, 5, "send_all /ci/job/net/util.c 1");
	sketch_sample(&sketch, 4, "sync_all.constprop.0 ../build/../disk/./util.c 1");
	sketch_sample(&sketch, 3, "main /ci/job/main.c 1");
	sketch_sample(&sketch, 2, "com.y.Job$Inner::run Job.java 1");
	sketch_sample(&sketch, 1, "com.x.Flat::run Flat.java 1");
	_cleanup_free_ char *lines = own_lines(&sketch, "p");
	assert_contains(lines, "[p/checkout/net/util.c:1 5/5, p/checkout/disk/util.c:1 4/4, p/checkout/main.c:1 3/3, "
			       "p/core/src/main/java/com/y/Job.java:1 2/2, p/Flat.java:1 1/1]");
}

TEST(a_namesake_of_a_librarys_file_is_not_taken_for_it)
{
	static const char *const namesakes[] = { "p/vector",           "p/src/mod.rs",
						 "p/src/lib.rs",       "p/malloc.c",
						 "p/HashMap.java",     "p/inflate.c",
						 "p/src/other.c",      "p/.cargo/registry/src/x/src/lib.rs",
						 "p/go/pkg/mod/x/a.go" };
	for (size_t i = 0; i < ARRAY_SIZE(namesakes); i++)
		test_write(namesakes[i], "package mine; next\n");
	test_write("neighbour/src/other.c", "next\n");
	_cleanup_(sketch_clear) struct sketch sketch = sketch_new();
	sketch_sample(&sketch, 1, "next /usr/include/c++/99/vector 1");
	sketch_sample(&sketch, 1, "next /rustc/0123abcd/library/core/src/iter/mod.rs 1");
	sketch_sample(&sketch, 1, "next library/std/src/lib.rs 1");
	sketch_sample(&sketch, 1, "next /home/ci/.cargo/registry/src/index/serde-1.0/src/lib.rs 1");
	sketch_sample(&sketch, 1, "dependency::parse /build/dependency/src/lib.rs 1");
	sketch_sample(&sketch, 1, "_int_malloc ./malloc/malloc.c 1");
	sketch_sample(&sketch, 1, "inflate_fast ./inflate.c 1");
	sketch_sample(&sketch, 1, "java.util.HashMap::next HashMap.java 1");
	sketch_sample(&sketch, 1, "next $/neighbour/src/other.c 1");
	sketch_sample(&sketch, 1, "next $/p/.cargo/registry/src/x/src/lib.rs 1");
	sketch_sample(&sketch, 1, "next $/p/go/pkg/mod/x/a.go 1");
	_cleanup_free_ char *lines = own_lines(&sketch, "p"), *chosen = own_lines(&sketch, "p/go/pkg/mod/x");
	assert_contains(lines, "[]");
	assert_contains(lines, "neighbour/src/other.c. If they are yours");
	assert_contains(chosen, "[p/go/pkg/mod/x/a.go:1 1/1]");
	assert_true(library_path_below("/usr/include/stdio.h", strlen("/")));
	assert_false(library_path_below("/usr/include/stdio.h", strlen("/usr/include/")));
	assert_false(library_path_below("/usr/src/app/main.c", strlen("/")));
}

TEST(an_ambiguous_tail_is_reported_and_not_guessed)
{
	test_write("p/old/src/a.c", "void work() {}\n");
	test_write("p/new/src/a.c", "void work() {}\n");
	_cleanup_(sketch_clear) struct sketch sketch = sketch_new();
	sketch_sample(&sketch, 1, "work /ci/src/a.c 1");
	_cleanup_free_ char *both = own_lines(&sketch, "p"), *one = own_lines(&sketch, "p/new");
	assert_contains(both, "[]");
	assert_contains(both, "/ci/src/a.c is ambiguous");
	assert_contains(one, "[p/new/src/a.c:1 1/1]");
}

TEST(a_file_that_is_not_the_compiled_one_is_reported)
{
	test_write("p/short.c", "one\n");
	test_write("p/shifted.c", "one\n\t\nthree\n");
	test_write("p/other.c", "void unrelated() {}\n");
	_cleanup_(sketch_clear) struct sketch sketch = sketch_new();
	sketch_sample(&sketch, 1, "f $/p/short.c 4294967295");
	sketch_sample(&sketch, 1, "g $/p/shifted.c 2");
	sketch_sample(&sketch, 1, "work /ci/other.c 1");
	_cleanup_free_ char *text = report(&sketch, "p", VIEW_DEFAULTS);
	assert_contains(text, "short.c is not the file that was compiled: it ends at line 1");
	assert_contains(text, "shifted.c is not the file that was compiled: line 2 has samples but no code");
	assert_contains(text, "other.c has its name, but lacks its functions");
}

TEST(source_text_reads_the_same_however_it_was_saved_and_stays_text)
{
	static const char *const forms[] = { "a;\n\tb;\tc;\n", "\357\273\277a;\r\n\tb;\tc;\r\n", "a;\r\tb;\tc;",
					     "a; \n        b;      c;" };
	_cleanup_(sketch_clear) struct sketch sketch = sketch_new();
	sketch_sample(&sketch, 1, "f $/p/a.c 2");
	for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
		test_write("p/a.c", forms[i]);
		_cleanup_free_ char *text = report(&sketch, "p", VIEW_DEFAULTS);
		assert_contains(text, " 1  a;\n 100.00%  100.00%       2          b;      c;\n");
	}
	struct view view = VIEW_DEFAULTS;
	view.width = 80;
	for (int round = 0; round < 100; round++) {
		char noise[5000] = "\033[2J caf\xe9\nx";
		for (size_t i = strlen(noise), end = test_random(sizeof(noise)); i < end; i++)
			noise[i] = (char)(1 + test_random(255));
		test_write("p/a.c", noise);
		_cleanup_free_ char *text = report(&sketch, "p", view);
		assert_contains(text, "\\x1b[2J caf\\xe9\n");
		for (char *rest = strstr(text, "....["), *line;
		     (line = strsep(&rest, "\n")) && !starts_with(line, "WARNING");) {
			assert_true(text_is_sanitized(line));
			assert_in_range(text_width(line), 0, view.width);
		}
	}
}
