#include "tests/unit/fake_python.h"
#include "tests/unit/test.h"

#define A FAKE_PYTHON_CODE(0)
#define B FAKE_PYTHON_CODE(1)
#define FRAMES(array) cursor_of(array, sizeof(array))

static struct fake_python *new_python(unsigned minor)
{
	struct fake_python *fake = fake_python_new(minor, false);
	fake_python_put_code(fake, A, "a");
	fake_python_put_code(fake, B, "b");
	return fake;
}

static struct captured_frame shim_in(unsigned native_frame)
{
	return (struct captured_frame){ .address = FAKE_PYTHON_IN_FRAME(native_frame),
					.owner = PYTHON_LEAST_SHIM_OWNER };
}

static void assert_stack_in(struct fake_python *fake, const char *native, struct cursor frames,
			    enum capture_state state, const char *expected)
{
	_cleanup_free_ char *stack = fake_python_stack(fake, native, frames, state);
	assert_string_equal(stack, expected);
}

static void assert_stack(struct fake_python *fake, const char *native, struct cursor frames, const char *expected)
{
	assert_stack_in(fake, native, frames, CAPTURE_WHOLE, expected);
}

/* A stack of one Python frame, in any version. */
static void assert_frame(struct fake_python *fake, struct captured_frame frame, const char *expected)
{
	frame.is_entry = fake->interpreter.layout->minor == 11;
	frame.address = FAKE_PYTHON_IN_FRAME(0);
	struct captured_frame frames[] = { frame, shim_in(0) };
	size_t count = fake->interpreter.layout->minor > 11 ? 2 : 1;
	_cleanup_free_ char *whole = xasprintf("eval %s start", expected);
	assert_stack(fake, "eval PyMain start", cursor_of(frames, count * sizeof(frame)), whole);
}

TEST(python_frames_replace_the_native_frames_that_hold_their_shims)
{
	_cleanup_(fake_python_freep) struct fake_python *fake = new_python(13);
	struct captured_frame frames[] = { fake_python_frame(fake, A, 1), fake_python_frame(fake, B, 2), shim_in(2),
					   fake_python_frame(fake, A, 3), shim_in(6) };
	const char *native = "memcpy PyList eval py::b PyCall qsort eval py::a PyMain libc PyStart";
	assert_stack(fake, native, FRAMES(frames), "memcpy PyList a:11 b:12 qsort a:13 libc PyStart");
	assert_stack(fake, "_TAIL_CALL_NOP _TAIL_CALL_CALL eval [truncated]", FRAMES(frames),
		     "_TAIL_CALL_NOP a:11 b:12 a:13 [truncated]");
	assert_stack(fake, "memcpy PyList [truncated]", FRAMES(frames), "memcpy PyList a:11 b:12 a:13 [truncated]");
}

TEST(an_eval_loop_that_has_no_python_frame_yet_takes_none_of_its_caller)
{
	_cleanup_(fake_python_freep) struct fake_python *fake = new_python(12);
	struct captured_frame frames[] = { fake_python_frame(fake, B, 0), shim_in(0), fake_python_frame(fake, A, 1),
					   shim_in(2) };
	assert_stack(fake, "eval qsort eval start", FRAMES(frames), "eval qsort a:11 start");
	frames[0].owner = PYTHON_OWNED_BY_GENERATOR;
	assert_stack(fake, "eval qsort eval start", FRAMES(frames), "eval b:10 qsort a:11 start");

	_cleanup_(fake_python_freep) struct fake_python *old = new_python(10);
	struct captured_frame objects[] = { fake_python_frame(old, B, -1), fake_python_frame(old, A, 1) };
	assert_stack(old, "eval qsort eval start", FRAMES(objects), "eval b:10 qsort a:11 start");
	assert_stack(old, "eval qsort eval start", cursor_of(&objects[1], sizeof(*objects)), "eval qsort a:11 start");
}

TEST(a_chain_of_python_frames_that_ends_early_is_truncated)
{
	_cleanup_(fake_python_freep) struct fake_python *fake = new_python(14);
	struct captured_frame frames[] = { fake_python_frame(fake, A, 1), shim_in(0), fake_python_frame(fake, B, 1) };
	for (enum capture_state end = CAPTURE_WHOLE; end <= CAPTURE_BROKEN; end++)
		assert_stack_in(fake, "eval qsort eval libc start", FRAMES(frames), end,
				"eval a:11 qsort b:11 [truncated]");
}

TEST(an_outer_eval_loop_whose_frames_are_not_known_stays)
{
	_cleanup_(fake_python_freep) struct fake_python *fake = new_python(13);
	struct captured_frame frames[] = { fake_python_frame(fake, A, 1), shim_in(0) };
	assert_stack(fake, "eval PyRun switch eval PyMain start", FRAMES(frames), "eval a:11 switch eval start");
}

TEST(a_program_that_embeds_python_keeps_its_own_frames)
{
	_cleanup_(fake_python_freep) struct fake_python *fake = new_python(12);
	fake->interpreter.is_embedded = true;
	struct captured_frame frames[] = { fake_python_frame(fake, A, 1), shim_in(0) };
	assert_stack(fake, "eval PyRun own_main start", FRAMES(frames), "eval a:11 own_main start");
}

TEST(a_code_object_that_has_been_replaced_gives_no_name)
{
	for (unsigned build = 0; build < 8; build++) {
		_cleanup_(fake_python_freep) struct fake_python *fake =
			fake_python_new(build < 6 ? 9 + build : 7 + build, build >= 6);
		/* All else stays, with the pointers and co_version, as in a freed object whose string is reused. */
		const char *names[] = { "read", "lost", "\xe9t\xe9", "\xe8t\xe9" };
		struct captured_frame frames[ARRAY_SIZE(names)];
		for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
			fake_python_put_code(fake, A, names[i]);
			frames[i] = fake_python_frame(fake, A, 5);
			if (i == 0)
				assert_frame(fake, frames[0], "read:15");
		}
		assert_frame(fake, frames[0], "read:15");
		assert_frame(fake, frames[1], "[unknown]");
		assert_frame(fake, frames[2], "[unknown]");
		assert_frame(fake, frames[3], "èté:15");
	}
}

TEST(only_a_static_code_object_is_named_without_a_stamp)
{
	_cleanup_(fake_python_freep) struct fake_python *fake = new_python(11);
	fake->interpreter.static_data = (struct address_range){ A, B };
	struct captured_frame in_file = fake_python_frame(fake, A, 1), on_heap = fake_python_frame(fake, B, 1);
	in_file.stamp = on_heap.stamp = 0;
	assert_frame(fake, in_file, "a:11");
	assert_frame(fake, on_heap, "[unknown]");
}

TEST(python_names_survive_a_collection_that_frees_their_rows)
{
	_cleanup_(fake_python_freep) struct fake_python *fake = new_python(13);
	assert_frame(fake, fake_python_frame(fake, A, 1), "a:11");
	struct marks marks;
	marks_init(&marks, &fake->context.catalog);
	marks_keep_string(&marks, fake->interpreter.path);
	python_locator_collect(&fake->locator, &marks);
	marks_sweep(&marks);
	assert_frame(fake, fake_python_frame(fake, B, 2), "b:12");
	assert_frame(fake, fake_python_frame(fake, A, 1), "a:11");
}

TEST(a_build_whose_code_objects_differ_gets_a_warning_and_no_frames)
{
	_cleanup_(fake_python_freep) struct fake_python *fake = new_python(10);
	struct captured_frame frames[] = { fake_python_frame(fake, A, 1) };
	fake->interpreter.layout = python_layout_find(11, false);
	assert_stack(fake, "eval PyMain start", FRAMES(frames), "eval PyMain start");
	const struct catalog *catalog = &fake->context.catalog;
	assert_int_equal(catalog->warnings.count, 1);
	assert_contains(catalog_text(catalog, catalog->warnings.items[0].message), "Python 3.10 in /python");
}

TEST(python_line_tables_give_back_random_lines)
{
	for (unsigned round = 0; round < 300; round++) {
		unsigned minor = 9 + round % 3;
		_cleanup_vec_ byte_vec table = { 0 };
		_cleanup_vec_ u32_vec lines = { 0 }; /* by code unit */
		for (int i = 0, line = 5000; i < 30; i++) {
			int units = 1 + (int)test_random(8), step = (int)test_random(201) - 100;
			bool has_line = minor == 9 || test_random(5) > 0;
			int next = has_line ? line + step : line, varint = abs(step) << 1 | (step < 0);
			for (int unit = 0; unit < units; unit++)
				vec_add(&lines, has_line ? (uint32_t)(minor == 9 ? line : next) : 0);
			const uint8_t pair[] = { 2 * units, has_line ? step : -128 };
			const uint8_t location[] = { 0x80 | (has_line ? 14 : 15) << 3 | (units - 1),
						     0x40 | (varint & 0x3f),
						     varint >> 6,
						     0,
						     5,
						     9 };
			vec_append(&table, minor < 11 ? pair : location,
				   minor < 11 ? sizeof(pair) : (has_line ? sizeof(location) : 1));
			line = next;
		}
		_cleanup_vec_ python_line_vec ranges = { 0 };
		python_line_table_parse(cursor_of(table.items, table.count), minor, 5000, &ranges);
		for (uint32_t unit = 0; unit < lines.count; unit++)
			assert_int_equal(python_line_table_find(&ranges, 2 * unit), lines.items[unit]);
	}
}
