/* The jobs of made-up trees: who ran alone, the lanes of a trace, and shortened command lines. */
#include "tests/unit/test.h"

#include "client/analysis/jobs.h"
#include "client/render/jobs/command_text.h"
#include "common/text.h"
#include "tests/unit/replay.h"

#define MAX_JOBS 24
#define ELAPSED_MS 100

/* A job's id and pid are its index plus 1. */
struct made_job {
	uint32_t parent_id;
	uint64_t start_ms, end_ms, cpu_ms;
};

static struct profile *make_profile(const struct made_job *made, size_t count)
{
	Hotasm__Process processes[MAX_JOBS], *process_list[MAX_JOBS];
	Hotasm__Thread threads[MAX_JOBS], *thread_list[MAX_JOBS];
	for (uint32_t i = 0; i < count; i++) {
		hotasm__process__init(process_list[i] = &processes[i]);
		processes[i].pid = processes[i].id = i + 1;
		processes[i].parent_id = made[i].parent_id;
		processes[i].start_ns = made[i].start_ms * NS_PER_MS;
		processes[i].end_ns = made[i].end_ms * NS_PER_MS;
		processes[i].has_ended = true;
		hotasm__thread__init(thread_list[i] = &threads[i]);
		threads[i].process = i;
		threads[i].cpu_ns = made[i].cpu_ms * NS_PER_MS;
	}
	Hotasm__Profile message = HOTASM__PROFILE__INIT;
	message.strings = (ProtobufCBinaryData){ 1, (uint8_t *)"" };
	message.elapsed_ns = ELAPSED_MS * NS_PER_MS;
	message.bucket_ns = NS_PER_MS;
	message.n_processes = message.n_threads = count;
	message.processes = process_list;
	message.threads = thread_list;
	uint8_t packed[4096];
	struct profile *profile = replay_open(cursor_of(packed, hotasm__profile__pack(&message, packed)), 1);
	assert_non_null(profile);
	return profile;
}

static void find_jobs(const struct profile *profile, struct jobs *ret)
{
	struct view view = VIEW_DEFAULTS;
	struct summary *summary = summary_new(profile, &view);
	jobs_find(summary, ret);
	summary_free(summary);
}

/* `expected` has "pid:start-end " for each stretch. */
static void assert_stretches(const struct made_job *made, size_t count, const char *expected)
{
	_cleanup_(profile_freep) struct profile *profile = make_profile(made, count);
	_cleanup_(jobs_clear) struct jobs jobs;
	find_jobs(profile, &jobs);
	char text[256] = "";
	vec_foreach(stretch, &jobs.stretches)
		snprintf(text + strlen(text), sizeof(text) - strlen(text), "%u:%llu-%llu ", stretch->job->process->pid,
			 stretch->start_ns / NS_PER_MS, stretch->end_ns / NS_PER_MS);
	assert_string_equal(text, expected);
}

TEST(waiting_parents_and_idle_jobs_do_not_keep_a_job_from_running_alone)
{
	const struct made_job build[] = {
		{ 0, 0, 100, 1 },   /* sh */
		{ 1, 0, 100, 0 },   /* tee */
		{ 1, 0, 100, 5 },   /* make */
		{ 3, 0, 70, 1 },    /* gcc */
		{ 4, 0, 70, 70 },   /* its cc1 */
		{ 3, 0, 20, 20 },   /* another compiler */
		{ 3, 75, 100, 25 }, /* the linker */
	};
	assert_stretches(build, ARRAY_SIZE(build), "5:20-70 7:75-100 3:70-75 ");
}

TEST(a_parent_that_works_beside_its_child_counts_as_running)
{
	const struct made_job tree[] = { { 0, 0, 100, 95 }, { 1, 10, 70, 60 } };
	assert_stretches(tree, ARRAY_SIZE(tree), "1:70-100 1:0-10 ");
}

static bool is_alive(const struct made_job *job, uint64_t time_ms)
{
	return job->start_ms <= time_ms && time_ms < job->end_ms;
}

static bool is_ancestor(const struct profile_process *ancestor, const struct profile_process *process)
{
	while (process && process != ancestor)
		process = process->parent;
	return process != NULL;
}

static uint64_t count_lonely_milliseconds(const struct made_job *made, size_t count)
{
	uint64_t lonely_ms = 0;
	for (uint64_t time_ms = 0; time_ms < ELAPSED_MS; time_ms++) {
		bool has_child[MAX_JOBS + 1] = { false };
		for (size_t i = 0; i < count; i++)
			has_child[made[i].parent_id] |= is_alive(&made[i], time_ms);
		size_t running = 0;
		for (size_t i = 0; i < count; i++)
			running += is_alive(&made[i], time_ms) && !has_child[i + 1];
		lonely_ms += running == 1;
	}
	return lonely_ms;
}

TEST(in_any_tree_stretches_match_a_count_and_only_descendants_overlap_in_a_lane)
{
	for (int round = 0; round < 500; round++) {
		struct made_job made[MAX_JOBS];
		size_t count = 1 + test_random(MAX_JOBS);
		for (size_t i = 0; i < count; i++) {
			uint64_t start_ms = test_random(ELAPSED_MS);
			made[i] = (struct made_job){ (uint32_t)test_random(i + 1), start_ms,
						     start_ms + test_random(ELAPSED_MS - start_ms) };
		}
		_cleanup_(profile_freep) struct profile *profile = make_profile(made, count);
		_cleanup_(jobs_clear) struct jobs jobs;
		find_jobs(profile, &jobs);
		assert_int_equal(jobs.alone_ns, count_lonely_milliseconds(made, count) * NS_PER_MS);
		for (size_t i = 0; i < jobs.earliest.count; i++) {
			for (size_t k = i + 1; k < jobs.earliest.count; k++) {
				const struct job *first = jobs.earliest.items[i], *second = jobs.earliest.items[k];
				if (first->lane != second->lane || first->process->end_ns <= second->process->start_ns)
					continue;
				assert_true(is_ancestor(first->process, second->process));
				assert_true(second->process->end_ns <= first->process->end_ns);
			}
		}
	}
}

TEST(parents_in_a_cycle_and_times_out_of_order_are_made_harmless)
{
	const struct made_job tree[] = { { 2, 90, 10, 0 }, { 1, 5, 500, 0 }, { 3, 700, 800, 0 } };
	assert_stretches(tree, ARRAY_SIZE(tree), "2:5-100 ");
}

/* In `line`, "|" ends each argument. */
static void assert_shortened(const char *line, size_t width, const char *expected, const char *expected_title)
{
	_cleanup_free_ char *raw = xstrdup(line);
	for (char *at = raw; (at = strchr(at, '|'));)
		*at++ = '\0';
	struct profile_process process = { .name = "name",
					   .command_line = HOTASM__PROCESS__COMMAND_LINE__WHOLE,
					   .raw_arguments = cursor_of(raw, strlen(line)) };
	_cleanup_free_ char *text = command_text_fit(&process, width), *title = command_text_title(&process);
	assert_string_equal(text, expected);
	assert_string_equal(title, expected_title);
}

TEST(a_shortened_command_line_keeps_its_source_file)
{
	assert_shortened("/usr/lib/gcc/cc1plus|-quiet|-I|include|-D_GNU_SOURCE|src/"
			 "slow.cc|-dumpbase|slow.cc|-dumpbase-ext|.cc|-O2|",
			 32, "cc1plus -quiet … src/slow.cc …", "cc1plus src/slow.cc");
	assert_shortened("clang|-cc1|-main-file-name|a.c|-o|a.s|-x|c|lib/a.c|", 20, "clang -cc1 … lib/a.c",
			 "clang lib/a.c");
	assert_shortened("rustc|--crate-name|regex|--edition=2021|src/lib.rs|--crate-type|lib|", 42,
			 "rustc --crate-name regex … src/lib.rs …", "rustc src/lib.rs");
	assert_shortened("javac|-d|classes|A.java|B.java|C.java|", 24, "javac … A.java B.java …", "javac A.java");
	assert_shortened("/bin/sh|-c|cc -c a.c||", 40, "sh -c 'cc -c a.c' ''", "sh -c 'cc -c a.c' ''");
}

TEST(any_command_line_becomes_text_that_fits)
{
	static const char *const pieces[] = { "", "", "a", "-I/usr/include", ".c", " ", "/", "\033", "\xff", "界" };
	for (int round = 0; round < 5000; round++) {
		_cleanup_vec_ byte_vec raw = { 0 };
		for (uint64_t left = test_random(60); left > 0; left--) {
			const char *piece = pieces[test_random(ARRAY_SIZE(pieces))];
			vec_append(&raw, piece, MAX(strlen(piece), 1));
		}
		struct profile_process process = { .name = "name",
						   .command_line = (Hotasm__Process__CommandLine)test_random(3),
						   .raw_arguments = cursor_of(raw.items, raw.count) };
		size_t width = 16 + test_random(100);
		_cleanup_free_ char *text = command_text_fit(&process, width);
		assert_true(text_is_sanitized(text));
		assert_true(text_width(text) <= width);
	}
}
