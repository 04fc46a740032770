/* What a system-wide trial remembers of processes that it has not sampled yet. */
#include "tests/unit/test.h"

#include "daemon/sampler/drain_schedule.h"
#include "daemon/sampler/targets/system_wide/history.h"

DEFINE_CLEANUP(struct history *, history_free)

static void apply(struct history *history, int type, uint64_t time_ns, pid_t pid, pid_t parent, const char *text)
{
	history_apply(history, &(struct sideband_record){ type, time_ns, pid, pid, parent, parent, text,
							  .mapping.start = time_ns });
}

static void assert_mappings(const struct history *history, pid_t pid, const char *expected)
{
	const struct process_history *process = history_find(history, pid);
	assert_true(process->has_all_mappings);
	struct cursor mappings = cursor_of(process->mappings.items, process->mappings.count);
	struct mapping_record mapping;
	char found[128] = "";
	for (const char *path; history_next_mapping(&mappings, &mapping, &path);)
		snprintf(strchr(found, '\0'), 32, "%" PRIu64 "%s ", mapping.start, path);
	assert_string_equal(found, expected);
}

TEST(a_child_has_its_parents_mappings_as_of_the_fork_until_it_execs)
{
	_cleanup_(history_freep) struct history *history = history_new();
	apply(history, SIDEBAND_FORK, 1, 10, 5, NULL);
	assert_false(history_find(history, 10)->has_all_mappings);
	apply(history, SIDEBAND_EXEC, 2, 10, 0, "sh");
	apply(history, SIDEBAND_MAPPING, 3, 10, 0, "/sh");
	apply(history, SIDEBAND_FORK, 4, 11, 10, NULL);
	apply(history, SIDEBAND_MAPPING, 5, 10, 0, "/late");
	assert_mappings(history, 10, "3/sh 5/late ");
	assert_mappings(history, 11, "3/sh ");
	assert_string_equal(history_find(history, 11)->name, "sh");

	apply(history, SIDEBAND_EXEC, 6, 11, 0, "cc1");
	apply(history, SIDEBAND_MAPPING, 7, 11, 0, "/cc1");
	assert_mappings(history, 11, "7/cc1 ");
	apply(history, SIDEBAND_FORK, 8, 11, 5, NULL);
	assert_false(history_find(history, 11)->has_all_mappings);
	assert_string_equal(history_find(history, 11)->name, "");
}

TEST(an_exit_record_before_the_first_mapping_means_privilege_and_no_end)
{
	_cleanup_(history_freep) struct history *history = history_new();
	for (pid_t pid = 10; pid <= 11; pid++)
		apply(history, SIDEBAND_EXEC, 1, pid, 0, "program");
	apply(history, SIDEBAND_EXIT, 2, 10, 0, NULL);
	for (pid_t pid = 10; pid <= 11; pid++)
		apply(history, SIDEBAND_MAPPING, 3, pid, 0, "/program");
	apply(history, SIDEBAND_EXIT, 4, 11, 0, NULL);
	history_sweep(history, 4);
	assert_false(history_find(history, 11)->has_gained_privilege);
	history_sweep(history, 5);
	assert_null(history_find(history, 11));
	assert_true(history_find(history, 10)->has_gained_privilege);
}

TEST(records_ahead_and_lost_records_count_as_changes)
{
	_cleanup_(history_freep) struct history *history = history_new();
	history_preview(history, &(struct sideband_record){ SIDEBAND_MAPPING, 9, 10, 12 });
	history_preview(history, &(struct sideband_record){ SIDEBAND_EXEC, 7, 10, 10 });
	history_preview(history, &(struct sideband_record){ SIDEBAND_FORK, 8, 11, 13 });
	apply(history, SIDEBAND_EXEC, 7, 10, 0, "program");
	assert_int_equal(history_last_exec_ns(history, 10), 7);
	assert_int_equal(history_last_change_ns(history, 10), 9);
	assert_int_equal(history_last_change_ns(history, 11), 0);

	history_note_loss(history, 20);
	apply(history, SIDEBAND_EXEC, 19, 10, 0, "program");
	assert_null(history_find(history, 10));
	assert_int_equal(history_last_exec_ns(history, 11), 20);
}

TEST(a_process_that_keeps_mapping_code_leaves_only_the_time_of_its_last_change)
{
	_cleanup_(history_freep) struct history *history = history_new();
	apply(history, SIDEBAND_EXEC, 1, 10, 0, "jit");
	for (uint64_t time_ns = 2; time_ns <= 5000; time_ns++)
		apply(history, SIDEBAND_MAPPING, time_ns, 10, 0, "//anon");
	assert_false(history_find(history, 10)->has_all_mappings);
	assert_int_equal(history_find(history, 10)->mappings.count, 0);
	assert_int_equal(history_last_change_ns(history, 10), 5000);
}

TEST(a_system_wide_trial_at_a_low_rate_is_not_hurried)
{
	struct drain_schedule schedule;
	drain_schedule_init(&schedule, NS_PER_S);
	assert_int_equal(drain_schedule_next(&schedule, NS_PER_S, (struct task_activity){ .samples_per_second = 19 }),
			 NS_PER_S);
	assert_int_equal(drain_schedule_next(&schedule, NS_PER_S, (struct task_activity){ .samples_per_second = 4004 }),
			 10 * NS_PER_MS);
}

TEST(a_cgroup_file_gives_the_path_in_each_hierarchy)
{
	struct cursor file = cursor_of_text("3:perf_events:/no\n2:cpu,perf_event:/old\n1:name=systemd:/\n0::/a:b/c\n"),
		      path;
	assert_int_equal(proc_parse_cgroup(file, "", &path), 0);
	assert_true(cursor_accept(&path, "/a:b/c") && path.left == 0);
	assert_int_equal(proc_parse_cgroup(file, "perf_event", &path), 0);
	assert_true(cursor_accept(&path, "/old") && path.left == 0);
	assert_int_equal(proc_parse_cgroup(file, "memory", &path), -ENOENT);
	assert_int_equal(proc_parse_cgroup(cursor_of_text("0::\n"), "", &path), -ENOENT);
}
