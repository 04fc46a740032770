#include "tests/unit/test.h"

#include "client/analysis/thread_selection.h"
#include "daemon/resolver/runtimes/hotspot/threads/wait_site.h"

/* Checks which threads --thread selects, as a digit for each, and a part of the warning, or that there is none. */
static void assert_selects(const char *wanted, const char *expected, const char *warned)
{
	struct profile_process process = { .pid = 1, .name = "java" };
	struct profile_thread threads[] = {
		{ .tid = 1, .name = "java" },
		{ .tid = 2, .name = "main", .kernel_name = "java" },
		{ .tid = 3, .name = "http-nio-8080-exec-1", .kernel_name = "http-nio-8080-e" },
		{ .tid = 4, .name = "http-nio-8080-exec-2", .kernel_name = "http-nio-8080-e" },
		{ .tid = 5, .name = "http-nio-8080-e" },
		{ .tid = 6, .name = "worker-thread-1", .kernel_name = "worker-thread-1" },
		{ .tid = 7, .name = "worker-thread-10", .kernel_name = "worker-thread-1" },
	};
	struct profile profile = { .processes = { .items = &process, .count = 1 },
				   .threads = { .items = threads, .count = ARRAY_SIZE(threads) } };
	struct view view = { .thread = wanted };
	bool is_selected[ARRAY_SIZE(threads)];
	struct thread_selection selection = thread_selection_make(&profile, &view, is_selected);
	char digits[ARRAY_SIZE(threads) + 1] = "";
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		digits[i] = is_selected[i] ? '1' : '0';
	assert_string_equal(digits, expected);

	_cleanup_(warnings_clear) warning_vec warnings = { 0 };
	thread_selection_warn(&selection, &warnings);
	assert_int_equal(warnings.count, warned != NULL);
	vec_foreach(warning, &warnings)
		assert_contains(warning->message, warned);
}

TEST(a_whole_thread_name_selects_no_other_and_a_cut_one_warns)
{
	assert_selects("worker-thread-1", "0000010", NULL);
	assert_selects("worker-thread-11", "0000000", NULL);
	assert_selects("*exec*", "0011000", NULL);
	assert_selects("4", "0001000", NULL);
	assert_selects("java", "1100000", NULL);
	assert_selects("http-nio-8080-e*", "0011100", NULL);
	assert_selects("http-nio-8080-exec-1", "0010000", "leaves out 1 thread ");
	assert_selects("http-nio-8080-exec-3", "0000100", "selects 1 thread of whose name only the first 15 bytes");
	assert_selects("http-nio-8080-e", "0011100", "selects 2 threads by the 15 bytes");
}

/* The site of a thread that is in a function of a C library, below a frame of the JVM and a Java method. */
static struct wait_site find_site(const char *library, const char *function, const char *caller, const char *method,
				  bool is_running)
{
	_cleanup_(catalog_clear) struct catalog catalog;
	catalog_init(&catalog, 1000);
	struct vm vm = { .catalog = &catalog, .layout.symbols[VM_GC_EPOCH] = 1 };
	_cleanup_vec_ u32_vec stack = { 0 };
	vec_add(&stack, catalog_placeholder(&catalog, library, function, 0));
	vec_add(&stack, catalog_placeholder(&catalog, "libjvm.so", caller, 0));
	struct code *code = catalog_add_code(&catalog, "c2, level 4", catalog_method(&catalog, method, "()"), 0, 1);
	code->detail = catalog_string(&catalog, "compile id 1");
	vec_add(&stack, catalog_location(&catalog, code, 0));
	return wait_site_find(&vm, &stack, is_running);
}

static struct wait_site site_of(const char *library, const char *function, const char *caller, const char *method)
{
	return find_site(library, function, caller, method, false);
}

static void assert_site(struct wait_site site, enum java_state likely, unsigned others)
{
	assert_int_equal(site.likely, likely);
	assert_int_equal(site.others, others);
}

TEST(a_thread_that_wakes_to_try_a_monitor_again_is_still_blocked)
{
	const char *lock = "pthread_mutex_lock";
	assert_site(find_site("libc.so.6", lock, "ObjectMonitor::EnterI(JavaThread*)", "App::run", true), JAVA_BLOCKED,
		    0);
	assert_site(find_site("libc.so.6", lock, "ObjectMonitor::enter(JavaThread*)", "App::run", true), JAVA_RUNNABLE,
		    0);
}

TEST(a_stack_allows_only_the_java_states_that_fit_it)
{
	const char *park = "jdk.internal.misc.Unsafe::park", *timed = "pthread_cond_timedwait";
	assert_site(site_of("libc.so.6", timed, "Parker::park", park), JAVA_TIMED_WAITING, 0);
	assert_site(site_of("libc.so.6", "pthread_cond_wait", "Parker::park", park), JAVA_WAITING, 0);
	assert_site(site_of("ld-musl-x86_64.so.1", timed, "Parker::park", park), JAVA_UNKNOWN,
		    1U << JAVA_WAITING | 1U << JAVA_TIMED_WAITING);
	assert_site(site_of("libc.so.6", timed, "ObjectMonitor::wait", "java.lang.Object::wait0"), JAVA_TIMED_WAITING,
		    1U << JAVA_BLOCKED);
	assert_site(site_of("libc.so.6", timed, "ObjectMonitor::EnterI", "App::run"), JAVA_BLOCKED, 0);
	assert_site(site_of("libc.so.6", "pthread_cond_wait", "VMThread::execute", "App::run"), JAVA_RUNNABLE, 0);
	assert_site(site_of("libc.so.6", "read", "readBytes", "java.io.FileInputStream::readBytes"), JAVA_RUNNABLE, 0);
}
