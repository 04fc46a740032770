/* Long trials that drop their old epochs: memory levels off, and no id that is used again gives a wrong name. */
#include <fcntl.h>
#include <malloc.h>

#include "tests/unit/test.h"

#include "common/os/clock.h"
#include "daemon/resolver/profile/marks.h"
#include "tests/unit/replay.h"

#define KEPT_ROUNDS 3
#define JIT_START 0x10000000
#define ENTRY_BYTES 16
#define SERVER_ENTRIES 400

TEST(a_sweep_keeps_what_a_marked_location_reaches_and_reuses_the_rest)
{
	_cleanup_(catalog_clear) struct catalog catalog;
	catalog_init(&catalog, DEFAULT_NAME_BYTES);
	uint32_t locations[8] = { 0 }, numbers[ARRAY_SIZE(locations)] = { 0 };
	for (uint32_t number = 1; number <= 1000; number++) {
		_cleanup_free_ char *name = xasprintf("method %u", number), *file = xasprintf("file %u", number);
		struct code *code = catalog_add_code(&catalog, "jit", catalog_method(&catalog, name, ""), number, 8);
		struct inline_frame outer = { code->method, catalog_string(&catalog, file), number };
		code_add_line(
			code, 0,
			catalog_frame(&catalog, (struct inline_frame){ .parent = catalog_frame(&catalog, outer) }));
		size_t slot = number <= ARRAY_SIZE(locations) ? number - 1 : test_random(ARRAY_SIZE(locations));
		locations[slot] = catalog_location(&catalog, code, number % 8);
		numbers[slot] = number;

		struct marks marks;
		marks_init(&marks, &catalog);
		for (size_t i = 0; i < ARRAY_SIZE(locations); i++)
			marks_keep_location(&marks, locations[i]);
		marks_sweep(&marks);

		for (size_t i = 0; i < ARRAY_SIZE(locations) && numbers[i]; i++) {
			_cleanup_free_ char *kept_name = xasprintf("method %u", numbers[i]);
			_cleanup_free_ char *kept_file = xasprintf("file %u", numbers[i]);
			const struct code *kept = catalog.codes.items[catalog.locations.items[locations[i]].code];
			outer = catalog.frames.items[catalog.frames.items[code_frame_at(kept, 0)].parent];
			assert_int_equal(catalog_location(&catalog, kept, numbers[i] % 8), locations[i]);
			assert_int_equal(catalog_method(&catalog, kept_name, ""), kept->method);
			assert_string_equal(catalog_text(&catalog, outer.file), kept_file);
			assert_int_equal(outer.line, numbers[i]);
		}
	}
	const size_t most = ARRAY_SIZE(locations) + 1;
	assert_in_range(catalog.codes.count, 1, most);
	assert_in_range(catalog.locations.count, 1, most);
	assert_in_range(catalog.methods.count, 1, 1 + most);
	assert_in_range(catalog.frames.count, 1, 1 + 2 * most);
	assert_in_range(string_table_count(&catalog.strings), 1, 2 + 2 * most);
}

struct churn {
	struct resolver *resolver;
	uint64_t begin_ns;
	uint32_t last_thread;
	VEC(char *) expected; /* the names of each kept sample's process, thread and method */
};

static int open_root(void)
{
	return open(test_directory(), O_PATH | O_CLOEXEC);
}

static void map_jit_code(struct churn *churn, uint32_t process)
{
	struct mapping_record mapping = { process, .start = JIT_START, .end = 2 * JIT_START };
	replay_mapping(churn->resolver, mapping, "//anon", -1);
}

/* Takes a sample on a thread of its own, which then ends. */
static void sample(struct churn *churn, uint32_t process, const char *process_name, uint64_t address,
		   const char *method)
{
	struct thread_record thread = { ++churn->last_thread, process, churn->last_thread };
	snprintf(thread.name, sizeof(thread.name), "thread %u", churn->last_thread % 100000000);
	replay_record(churn->resolver, RECORD_THREAD, &thread, sizeof(thread), -1);
	struct sample_record record = { thread.thread, .time_ns = now_ns(), .weight = 1, .address = address };
	replay_record(churn->resolver, RECORD_SAMPLE, &record, sizeof(record), -1);
	thread.has_ended = true;
	replay_record(churn->resolver, RECORD_THREAD, &thread, sizeof(thread), -1);
	vec_add(&churn->expected, xasprintf("%s, %s, %s", process_name, thread.name, method));
}

/* A process with a perf map of its own, which also runs code that the map lacks. */
static void run_job(struct churn *churn, uint32_t number)
{
	struct process_record process = { .process = number,
					  .pid = 1000 + number,
					  .uid = geteuid(),
					  .fd_mask = 1U << PROCESS_FD_ROOT,
					  .job = { number, .start_ns = now_ns() } };
	snprintf(process.name, sizeof(process.name), "job %u", number);
	_cleanup_free_ char *path = xasprintf("tmp/perf-%u.map", process.pid), *name = xasprintf("work of %u", number);
	_cleanup_free_ char *line = xasprintf("%x %x %s\n", JIT_START, ENTRY_BYTES, name);
	test_write(path, line);
	replay_record(churn->resolver, RECORD_PROCESS, &process, sizeof(process), open_root());
	map_jit_code(churn, number);
	sample(churn, number, process.name, JIT_START, name);
	sample(churn, number, process.name, JIT_START + ENTRY_BYTES, UNKNOWN_NAME);
	process.change = PROCESS_ENDED;
	process.fd_mask = 0;
	process.job.end_ns = now_ns();
	replay_record(churn->resolver, RECORD_PROCESS, &process, sizeof(process), -1);
}

/* Process 1 lives on, and comes back to code whose rows were freed. */
static void run_server(struct churn *churn)
{
	static const struct {
		void (*function)(void);
		const char *name;
	} functions[] = {
		{ (void (*)(void))marks_init, "marks_init" },     { (void (*)(void))marks_sweep, "marks_sweep" },
		{ (void (*)(void))catalog_init, "catalog_init" }, { (void (*)(void))catalog_clear, "catalog_clear" },
		{ (void (*)(void))resolver_new, "resolver_new" }, { (void (*)(void))resolver_free, "resolver_free" },
		{ (void (*)(void))test_random, "test_random" },   { (void (*)(void))test_write, "test_write" },
	};
	size_t native = test_random(ARRAY_SIZE(functions));
	sample(churn, 1, "replayed", (uintptr_t)functions[native].function, functions[native].name);
	for (int i = 0; i < 20; i++) {
		uint64_t entry = test_random(SERVER_ENTRIES);
		_cleanup_free_ char *name = xasprintf("handler %" PRIu64, entry);
		sample(churn, 1, "replayed", JIT_START + entry * ENTRY_BYTES + test_random(ENTRY_BYTES), name);
	}
	sample(churn, 1, "replayed", JIT_START + (1 + test_random(100)) * 16 * NAMELESS_WINDOW_BYTES, UNKNOWN_NAME);
}

static void start_churn(struct churn *churn)
{
	_cleanup_vec_ byte_vec map = { 0 };
	for (int entry = 0; entry < SERVER_ENTRIES; entry++) {
		_cleanup_free_ char *line =
			xasprintf("%x %x handler %d\n", JIT_START + entry * ENTRY_BYTES, ENTRY_BYTES, entry);
		vec_append(&map, line, strlen(line));
	}
	vec_add(&map, 0);
	test_write("tmp/perf-42.map", (const char *)map.items);
	*churn = (struct churn){ replay_new("main", false, open_root(), -1), now_ns(), .last_thread = 1 };
	replay_record(churn->resolver, RECORD_BEGIN, &churn->begin_ns, sizeof(churn->begin_ns), -1);
	map_jit_code(churn, 1);
	replay_own_mappings(churn->resolver);
}

static void run_rounds(struct churn *churn, uint32_t first, uint32_t end, uint64_t ends_ns[KEPT_ROUNDS])
{
	for (uint32_t round = first; round < end; round++) {
		size_t before = churn->expected.count;
		run_job(churn, 2 + round);
		run_server(churn);
		while (resolver_work(churn->resolver))
			continue;
		uint64_t now = now_ns() - churn->begin_ns;
		replay_cut(churn->resolver, now, ends_ns[round % KEPT_ROUNDS]);
		ends_ns[round % KEPT_ROUNDS] = now;

		size_t dropped = round < KEPT_ROUNDS ? 0 : churn->expected.count - before;
		for (size_t i = 0; i < dropped; i++)
			free(churn->expected.items[i]);
		vec_remove(&churn->expected, 0, dropped);
	}
}

/* Frees the churn. */
static void assert_profile(struct churn *churn)
{
	_cleanup_vec_ byte_vec bytes = { 0 };
	replay_end(churn->resolver, now_ns() - churn->begin_ns, &bytes);
	_cleanup_(profile_freep) struct profile *profile = replay_open(cursor_of(bytes.items, bytes.count), 1);
	assert_non_null(profile);
	assert_int_equal(profile->processes.count, 1 + KEPT_ROUNDS);
	assert_int_equal(profile->count_rows, churn->expected.count);
	uint32_t first_thread = churn->last_thread + 1 - (uint32_t)churn->expected.count;
	for (size_t row = 0; row < profile->count_rows; row++) {
		struct profile_count count = profile_count(profile, row);
		const struct profile_thread *thread = profile_thread(profile, count.thread);
		uint32_t code = profile_location(profile, profile_stack(profile, count.stack).location).code;
		_cleanup_free_ char *found =
			xasprintf("%s, %s, %s", profile_process(profile, thread->process)->name, thread->name,
				  profile_method_name(profile, profile_code(profile, code)->method));
		assert_in_range(thread->tid, first_thread, churn->last_thread);
		assert_string_equal(found, churn->expected.items[thread->tid - first_thread]);
	}
	vec_foreach(text, &churn->expected)
		free(*text);
	vec_free(&churn->expected);
}

TEST(what_dropped_epochs_leave_has_its_own_names)
{
	for (uint32_t rounds = KEPT_ROUNDS; rounds < 40; rounds += 9) {
		struct churn churn;
		uint64_t ends_ns[KEPT_ROUNDS] = { 0 };
		start_churn(&churn);
		run_rounds(&churn, 0, rounds, ends_ns);
		assert_profile(&churn);
	}
}

#ifndef WITH_SANITIZERS /* which have a heap of their own */
static size_t heap_bytes(void)
{
	struct mallinfo2 heap = mallinfo2();
	return heap.uordblks + heap.hblkhd;
}

TEST(memory_levels_off_while_old_epochs_are_dropped)
{
	struct churn churn;
	uint64_t ends_ns[KEPT_ROUNDS] = { 0 };
	start_churn(&churn);
	run_rounds(&churn, 0, 200, ends_ns);
	size_t early_bytes = heap_bytes();
	run_rounds(&churn, 200, 2000, ends_ns);
	/* To leak one small block a round would take more. */
	assert_in_range(heap_bytes(), 0, early_bytes + 1800 * 32);
	assert_profile(&churn);
}
#endif
