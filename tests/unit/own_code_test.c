#include <jansson.h>

#include "tests/unit/test.h"

#include "client/analysis/source/library_paths.h"
#include "common/text.h"
#include "tests/unit/replay.h"

/* A profile that is written down as stacks of source lines. */
struct sketch {
	Hotasm__Profile *message;
	bool is_approximate;
};

#define append(message, field, value) \
	((message)->field = xreallocarray((message)->field, (message)->n_##field + 1, sizeof(__typeof__(value))), \
	 (message)->field[(message)->n_##field] = (value), (uint32_t)(message)->n_##field++)

static uint32_t string_id(Hotasm__Profile *message, const char *text)
{
	ProtobufCBinaryData *strings = &message->strings;
	uint32_t id = 0;
	for (size_t at = 0; at < strings->len; at += strlen((char *)strings->data + at) + 1, id++)
		if (streq((char *)strings->data + at, text))
			return id;
	strings->data = xreallocarray(strings->data, strings->len + strlen(text) + 1, 1);
	memcpy(strings->data + strings->len, text, strlen(text) + 1);
	strings->len += strlen(text) + 1;
	return id;
}

static uint32_t method_id(Hotasm__Profile *message, const char *name)
{
	uint32_t string = string_id(message, name);
	for (uint32_t id = 0; id < message->n_method_names; id++)
		if (message->method_names[id] == string)
			return id;
	(void)append(message, method_signatures, 0U);
	return append(message, method_names, string);
}

/* Starts from a real profile of one sample, whose count is then dropped. */
static struct sketch sketch_new(void)
{
	_cleanup_vec_ byte_vec bytes = { 0 };
	struct resolver *resolver = replay_begin("main");
	replay_sample(resolver, 0, 0x10, 1);
	replay_end(resolver, NS_PER_S, &bytes);
	Hotasm__Profile *message = hotasm__profile__unpack(NULL, bytes.count, bytes.items);
	message->count_samples[0] = message->count_weights[0] = 0;
	message->has_stacks = true;
	return (struct sketch){ message };
}

static void sketch_clear(struct sketch *sketch)
{
	hotasm__profile__free_unpacked(sketch->message, NULL);
}

static uint32_t add_node(struct sketch *sketch, uint32_t method, uint32_t frame, uint32_t parent)
{
	Hotasm__Profile *message = sketch->message;
	Hotasm__Code *code = xcopy(&(Hotasm__Code)HOTASM__CODE__INIT, sizeof(*code));
	code->method = method;
	code->source = string_id(message, "module");
	code->has_approximate_lines = sketch->is_approximate;
	uint32_t code_id = append(message, codes, code);
	(void)append(message, location_offsets, 0U);
	(void)append(message, location_frames, frame);
	uint32_t location = append(message, location_codes, code_id);
	(void)append(message, stack_parents, parent);
	return append(message, stack_locations, location);
}

/* A stack is "method file line", outermost first, joined by " > " for a call and " + " for an inlined one. A file that
 * starts with $ is under the test's directory. */
static void sample(struct sketch *sketch, uint64_t count, const char *stack)
{
	Hotasm__Profile *message = sketch->message;
	_cleanup_free_ char *words = xstrdup(stack);
	uint32_t node = 0, frame = 0, outer_method = 0;
	for (char *rest = words; rest;) {
		uint32_t method = method_id(message, strsep(&rest, " "));
		const char *file = strsep(&rest, " ");
		_cleanup_free_ char *path =
			file[0] == '$' ? xasprintf("%s%s", test_directory(), file + 1) : xstrdup(file);
		uint32_t file_id = string_id(message, path), line = (uint32_t)strtoul(strsep(&rest, " "), NULL, 10);
		outer_method = frame ? outer_method : method;
		(void)append(message, frame_methods, method);
		(void)append(message, frame_files, file_id);
		(void)append(message, frame_lines, line);
		(void)append(message, frame_bytecodes, (int32_t)(ends_with(file, ".java") ? 0 : -1));
		frame = append(message, frame_parents, frame);
		if (rest && streq(strsep(&rest, " "), "+"))
			continue;
		node = add_node(sketch, outer_method, frame, node);
		frame = 0;
	}
	uint32_t thread = message->count_threads[0];
	(void)append(message, count_buckets, 0U);
	(void)append(message, count_threads, thread);
	(void)append(message, count_events, 0U);
	(void)append(message, count_stacks, node);
	(void)append(message, count_samples, count);
	(void)append(message, count_weights, count);
}

/* The root is a directory of the test's. Warnings come back on one line each. */
static char *report(const struct sketch *sketch, const char *root, struct view view)
{
	_cleanup_vec_ byte_vec bytes = { 0 };
	vec_reserve(&bytes, hotasm__profile__get_packed_size(sketch->message));
	bytes.count = hotasm__profile__pack(sketch->message, bytes.items);
	_cleanup_free_ char *directory = xasprintf("%s/%s", test_directory(), root);
	const char *directories[] = { directory };
	view.source_roots = (word_vec){ directories, 1, 1 };
	view.sections = SECTION_SOURCE;
	view.width = view.width == PIPE_WIDTH ? 1000 : view.width;
	char *text = replay_render(&bytes, &view);
	assert_non_null(text);
	return text;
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
	sample(sketch, 50,
	       "main $/p/a.cc 6 > walk $/p/a.cc 3 > walk $/p/a.cc 3 > walk $/p/a.cc 2 + push_back "
	       "/usr/include/c++/12/vector 9");
	sample(sketch, 30, "main $/p/a.cc 6 > walk $/p/a.cc 3 > walk $/p/a.cc 3 > cos ./math/cos.c 1");
	sample(sketch, 10, "main $/p/a.cc 6 + walk $/p/a.cc 3");
	sample(sketch, 10, "start ./nptl/start.c 1");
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
	sample(&sketch, 10, "A::run A.java 4");
	sketch.is_approximate = true;
	sample(&sketch, 90, "A::run A.java 2 > A::lambda$run$0 A.java 3");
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
	sample(&sketch, 5, "send_all /ci/job/net/util.c 1");
	sample(&sketch, 4, "sync_all.constprop.0 ../build/../disk/./util.c 1");
	sample(&sketch, 3, "main /ci/job/main.c 1");
	sample(&sketch, 2, "com.y.Job$Inner::run Job.java 1");
	sample(&sketch, 1, "com.x.Flat::run Flat.java 1");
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
	sample(&sketch, 1, "next /usr/include/c++/99/vector 1");
	sample(&sketch, 1, "next /rustc/0123abcd/library/core/src/iter/mod.rs 1");
	sample(&sketch, 1, "next library/std/src/lib.rs 1");
	sample(&sketch, 1, "next /home/ci/.cargo/registry/src/index/serde-1.0/src/lib.rs 1");
	sample(&sketch, 1, "dependency::parse /build/dependency/src/lib.rs 1");
	sample(&sketch, 1, "_int_malloc ./malloc/malloc.c 1");
	sample(&sketch, 1, "inflate_fast ./inflate.c 1");
	sample(&sketch, 1, "java.util.HashMap::next HashMap.java 1");
	sample(&sketch, 1, "next $/neighbour/src/other.c 1");
	sample(&sketch, 1, "next $/p/.cargo/registry/src/x/src/lib.rs 1");
	sample(&sketch, 1, "next $/p/go/pkg/mod/x/a.go 1");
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
	sample(&sketch, 1, "work /ci/src/a.c 1");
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
	sample(&sketch, 1, "f $/p/short.c 4294967295");
	sample(&sketch, 1, "g $/p/shifted.c 2");
	sample(&sketch, 1, "work /ci/other.c 1");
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
	sample(&sketch, 1, "f $/p/a.c 2");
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
