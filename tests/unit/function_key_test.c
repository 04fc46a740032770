#include "client/analysis/diff/inlining_changes.h"
#include "tests/unit/replay.h"
#include "tests/unit/sketch.h"
#include "tests/unit/test.h"

/* The stacks of a side, as sketch_sample() takes them. Each gets 100 samples. */
#define STACKS(...) ((const char *const[]){ __VA_ARGS__, NULL })

struct sides {
	struct profile *profiles[2];
	struct function_keys *keys;
};

static void sides_clear(struct sides *sides)
{
	function_keys_free(sides->keys);
	profile_free(sides->profiles[0]);
	profile_free(sides->profiles[1]);
}

static struct profile *profile_of(const char *const *stacks)
{
	_cleanup_(sketch_clear) struct sketch sketch = sketch_new();
	for (; *stacks; stacks++)
		sketch_sample(&sketch, 100, *stacks);
	_cleanup_vec_ byte_vec bytes = { 0 };
	vec_reserve(&bytes, hotasm__profile__get_packed_size(sketch.message));
	struct profile *profile =
		replay_open(cursor_of(bytes.items, hotasm__profile__pack(sketch.message, bytes.items)), 1);
	assert_non_null(profile);
	return profile;
}

static struct sides match(const char *const *before, const char *const *after)
{
	struct sides sides = { { profile_of(before), profile_of(after) }, function_keys_new() };
	for (int side = 0; side < 2; side++)
		function_keys_add(sides.keys, sides.profiles[side], side);
	function_keys_match(sides.keys);
	return sides;
}

/* The innermost frame of one of a side's stacks. The sketch's first count is not one of them. */
static struct profile_frame frame_of(const struct sides *sides, int side, size_t stack)
{
	const struct profile *profile = sides->profiles[side];
	uint32_t location = profile_stack(profile, profile_count(profile, stack + 1).stack).location;
	return profile_frame(profile, profile_location(profile, location).frame);
}

/* Checks the rows of the stacks' innermost methods: those before, " => ", and those after. */
static void check_rows(const char *const *before, const char *const *after, const char *expected)
{
	_cleanup_(sides_clear) struct sides sides = match(before, after);
	_cleanup_free_ char *text = xstrdup("");
	for (int side = 0; side < 2; side++) {
		for (size_t i = 0; (side ? after : before)[i]; i++) {
			uint32_t key =
				function_keys_get(sides.keys, sides.profiles[side], frame_of(&sides, side, i).method);
			_cleanup_free_ char *shorter = text;
			const char *first_separator = side ? " => " : "";
			text = xasprintf("%s%s%s", shorter, i ? "; " : first_separator,
					 function_keys_name(sides.keys, key));
		}
	}
	assert_string_equal(text, expected);
}

TEST(overloads_have_one_key_each_whichever_side_has_both)
{
	check_rows(STACKS("A::f|(long) A.java 1"), STACKS("A::f|(long) A.java 1", "A::f|(int) A.java 5"),
		   "A::f(long) => A::f(long); A::f(int)");
	check_rows(STACKS("A::f|(long) A.java 1"), STACKS("A::f|(int) A.java 5"), "A::f(long) => A::f(int)");
	check_rows(STACKS("A::f|(long) A.java 1"), STACKS("A::f|(long) A.java 1"), "A::f => A::f");
}

TEST(a_static_function_has_one_key_whether_or_not_its_namesake_was_sampled)
{
	check_rows(STACKS("step b.c 1"), STACKS("'step| (a.c)' a.c 1", "'step| (b.c)' b.c 1"),
		   "step (b.c) => step (a.c); step (b.c)");
	check_rows(STACKS("step c.c 1"), STACKS("'step| (a.c)' a.c 1", "'step| (b.c)' b.c 1"),
		   "step => step (a.c); step (b.c)");
}

TEST(names_of_the_first_release_match_those_of_today)
{
	check_rows(STACKS("'f(int) [clone .constprop.0]' a.cc 1", "g.part.0 a.c 1", "g.cold a.c 2"),
		   STACKS("f(int) a.cc 1", "g a.c 1"), "f(int); g; g => f(int); g");
	check_rows(STACKS("f a.cc 9 + mix a.cc 1", "f a.cc 9 + mix a.cc 2"),
		   STACKS("f a.cc 9 + mix|(long) a.cc 1", "f a.cc 9 + mix|(double) a.cc 2"), "mix; mix => mix; mix");
	check_rows(STACKS("step a.c 1", "step b.c 1"), STACKS("'step| (a.c)' a.c 1", "'step| (b.c)' b.c 1"),
		   "step; step => step; step");
}

TEST(a_private_function_has_one_key_inlined_or_not)
{
	check_rows(STACKS("ns::mix(long) a.cc 1", "'ns::A::get() const' a.cc 5"),
		   STACKS("f a.cc 9 + mix|(long) a.cc 1", "f a.cc 9 + mix|(double) a.cc 2",
			  "f a.cc 9 + 'get|() const (A)' a.cc 5", "f a.cc 9 + 'get|() const (B)' a.cc 7"),
		   "ns::mix(long); ns::A::get() const => ns::mix(long); mix; ns::A::get() const; get");
}

TEST(script_functions_line_up_after_a_move)
{
	/* The first anonymous function now has the second one's old place. */
	check_rows(STACKS("'JS:~work /old/a.js:1:14' a.js 1", "'JS:* /old/a.js:5:3' a.js 5",
			  "'JS:* /old/a.js:6:3' a.js 6"),
		   STACKS("'JS:*work /new/a.js:2:14' a.js 2", "'JS:* /new/a.js:6:3' a.js 6"),
		   "JS:work /new/a.js:2:14; JS: /new/a.js:6:3; JS: /old/a.js:6:3 => JS:work /new/a.js:2:14; JS: "
		   "/new/a.js:6:3");
	check_rows(STACKS("'JS:* /a.js:5:3' a.js 5"), STACKS("'JS:* /a.js:40:17' a.js 40"),
		   "JS: /a.js:5:3 => JS: /a.js:40:17");
}

TEST(a_place_in_a_signature_is_no_part_of_a_key)
{
	check_rows(STACKS("'work| /old/a.js:1:14' a.js 1:20", "'(anonymous)| /old/a.js:5:3' a.js 5:9",
			  "'(anonymous)| /old/a.js:6:3' a.js 6:9"),
		   STACKS("'work| /new/a.js:2:14' a.js 2:20", "'(anonymous)| /new/a.js:6:3' a.js 6:9"),
		   "work; (anonymous) /new/a.js:6:3; (anonymous) /old/a.js:6:3 => work; (anonymous) /new/a.js:6:3");
	check_rows(STACKS("'run| /a.py:3' a.py 4", "'run| /b.py:3' b.py 4", "'Job.cold| /b.py:9' b.py 9"),
		   STACKS("'run| /b.py:30' b.py 31", "'Job.cold| /b.py:9' b.py 9"),
		   "run /a.py:3; run /b.py:30; Job.cold => run /b.py:30; Job.cold");
	check_rows(STACKS("'JS:*work /a.js:1:14' a.js 1"), STACKS("'work| /a.js:1:14' a.js 1:20"), "work => work");
}

TEST(lambda_proxies_are_known_by_what_they_call)
{
	_cleanup_(sides_clear) struct sides sides =
		match(STACKS("A$$Lambda$1+0x10::run|() A.java 0 + A::f|() A.java 1",
			     "A$$Lambda$2+0x20::run|() A.java 0 + A::g|() A.java 2"),
		      STACKS("A$$Lambda+0x10::run|() A.java 0 + A::g|() A.java 2"));
	const char *expected[] = { "A$$Lambda::run (A::f)", "A$$Lambda::run (A::g)", "A$$Lambda::run (A::g)" };
	for (size_t i = 0; i < ARRAY_SIZE(expected); i++) {
		const struct profile *profile = sides.profiles[i / 2];
		uint32_t proxy = profile_frame(profile, frame_of(&sides, (int)i / 2, i % 2).parent).method;
		assert_string_equal(function_keys_name(sides.keys, function_keys_get(sides.keys, profile, proxy)),
				    expected[i]);
	}
}

TEST(lines_follow_a_function_that_moved_as_a_whole)
{
	_cleanup_(sides_clear) struct sides sides =
		match(STACKS("moved a.c 10", "moved a.c 12", "grown a.c 20", "grown a.c 22", "A::f|() A.java 7"),
		      STACKS("moved a.c 13", "moved a.c 15", "grown a.c 23", "grown a.c 29", "A::f|() A.java 9"));
	const uint32_t expected[] = { 13, 15, 20, 22, 9 };
	for (size_t i = 0; i < ARRAY_SIZE(expected); i++) {
		struct profile_frame frame = frame_of(&sides, 0, i);
		assert_int_equal(
			function_keys_line(sides.keys, sides.profiles[0], frame.method, frame.file, frame.line),
			expected[i]);
	}
}

/* The note on the innermost method of a side's first stack. Its `other` is checked here. */
static enum inlining_change change_of(const char *const *before, const char *const *after, int side, const char *other)
{
	_cleanup_(sides_clear) struct sides sides = match(before, after);
	_cleanup_(inlining_changes_freep) struct inlining_changes *changes = inlining_changes_new(sides.keys);
	for (int i = 0; i < 2; i++) {
		struct view view = VIEW_DEFAULTS;
		struct summary *summary = summary_new(sides.profiles[i], &view);
		inlining_changes_add(changes, summary, i);
		summary_free(summary);
	}
	inlining_changes_find(changes);
	uint32_t key = function_keys_get(sides.keys, sides.profiles[side], frame_of(&sides, side, 0).method);
	struct inlining_note note = inlining_changes_note(changes, key);
	assert_string_equal(note.other ? note.other : "", other);
	return note.change;
}

TEST(time_that_moved_by_inlining_is_noted_on_both_rows)
{
	const char *const *apart = STACKS("step a.c 1", "loop a.c 9");
	const char *const *inlined = STACKS("loop a.c 9", "loop a.c 9 + step a.c 1", "loop a.c 9 + step a.c 2");
	assert_int_equal(change_of(apart, inlined, 0, "loop"), INLINING_NOW_INLINED);
	assert_int_equal(change_of(apart, inlined, 1, "step"), INLINING_NOW_INLINES);
	assert_int_equal(change_of(inlined, apart, 1, "loop"), INLINING_NO_LONGER_INLINED);
	assert_int_equal(change_of(inlined, apart, 0, "step"), INLINING_NO_LONGER_INLINES);
}

TEST(time_that_moved_between_callers_is_not_put_down_to_inlining)
{
	const char *copy = "loop a.c 9 + step a.c 1";
	assert_int_equal(change_of(STACKS("step a.c 1", "step a.c 2", copy), STACKS(copy), 0, ""), INLINING_SAME);
	assert_int_equal(change_of(STACKS("step a.c 1", "loop a.c 9"), STACKS("step a.c 1", copy), 0, ""),
			 INLINING_SAME);
	/* Code without lines does not say what it inlines. */
	assert_int_equal(change_of(STACKS("step a.c 1", "loop - 0"), STACKS(copy), 0, ""), INLINING_SAME);
}
