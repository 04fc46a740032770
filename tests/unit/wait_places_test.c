/* The method by which a wait is told, in made-up stacks. */
#include "tests/unit/test.h"

#include "client/analysis/analysis.h"
#include "client/analysis/frame_text.h"
#include "client/analysis/waits/wait_places.h"
#include "tests/unit/replay.h"
#include "tests/unit/sketch.h"

static void assert_place(const char *stack, const char *expected_place, const char *expected_callee)
{
	_cleanup_(sketch_clear) struct sketch sketch = sketch_new();
	sketch_sample(&sketch, 1, stack);
	_cleanup_free_ uint8_t *packed = xcalloc(hotasm__profile__get_packed_size(sketch.message), 1);
	_cleanup_(profile_freep) struct profile *profile =
		replay_open(cursor_of(packed, hotasm__profile__pack(sketch.message, packed)), 1);
	assert_non_null(profile);
	struct view view = VIEW_DEFAULTS;
	_cleanup_(analysis_freep) struct analysis *analysis = analysis_new(profile, &view);

	uint32_t node = profile_count(profile, profile->count_rows - 1).stack;
	struct wait_place place = wait_place_of(&analysis->call_tree, node);
	_cleanup_free_ char *text = frame_text(profile, profile_method(profile, place.method), place.file, place.line);
	assert_string_equal(text, expected_place);
	assert_string_equal(place.has_callee ? profile_method(profile, place.callee) : "", expected_callee);
}

TEST(a_native_wait_is_told_by_the_innermost_frame_outside_the_c_library)
{
	assert_place("main a.c 1 > fetch a.c 7 > libc.so.6!fread io.c 2 > libc.so.6!read read.c 3", "fetch (a.c:7)",
		     "fread");
	assert_place("main a.c 1 > libc.so.6!qsort q.c 2 > order a.c 9 > ld-musl-x86-64.so.1!sleep - 0",
		     "order (a.c:9)", "sleep");
	assert_place("main a.c 1 > libcrypto.so.3!seed r.c 4 > libc-2.31.so!read - 0", "seed (r.c:4)", "read");
	assert_place("main a.c 1 > own_futex a.c 5", "own_futex (a.c:5)", "");
}

TEST(a_runtimes_means_of_waiting_are_passed_over)
{
	assert_place("main a.cc 1 + take a.cc 8 + std::mutex::lock mutex 3 + __gthread_mutex_lock gthr.h 4 > "
		     "___pthread_mutex_lock lock.c 5 > __lll_lock_wait lll.c 6",
		     "take (a.cc:8)", "std::mutex::lock");
	assert_place("libjvm.so!CompileQueue::get - 0 > libjvm.so!Monitor::wait - 0 > "
		     "libjvm.so!os::PlatformMonitor::wait - 0 > libc.so.6!pthread_cond_wait - 0",
		     "CompileQueue::get", "Monitor::wait");
	assert_place("main a.cc 1 > Monitor::wait a.cc 3 > libc.so.6!poll - 0", "Monitor::wait (a.cc:3)", "poll");
}

TEST(a_wait_with_nothing_outside_the_c_library_is_told_by_its_innermost_frame)
{
	assert_place("libc.so.6!start_thread - 0 > libc.so.6!sigwait - 0", "sigwait", "");
}

TEST(a_java_wait_is_told_by_its_java_method)
{
	assert_place("demo.Queue::take Queue.java 12 > java.lang.Object::wait Object.java 3 > "
		     "libjvm.so!JVM_MonitorWait - 0 > libc.so.6!pthread_cond_wait - 0",
		     "demo.Queue::take (Queue.java:12)", "java.lang.Object::wait");
}
