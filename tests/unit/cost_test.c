/* The cost of a diff and its rows, on made-up runs in which a sample is a millisecond. */

#include "tests/unit/test.h"

#include <linux/perf_event.h>
#include <math.h>

#include "client/analysis/diff/diff.h"
#include "tests/unit/replay.h"
#include "tests/unit/sketch.h"

#define MS 1e6
#define NO_FACTS ((struct run_facts){ 0 })
#define assert_ms(ns, ms) assert_float_equal((ns) / MS, ms, 0.001)

struct series {
	struct view view;
	const char *root;
	VEC(struct profile *) profiles;
	VEC(struct analysis *) analyses;
	struct diff diff;
	struct failure failure;
};

#define SERIES(name) _cleanup_(series_clear) struct series name = { VIEW_DEFAULTS }

static void series_clear(struct series *series)
{
	diff_clear(&series->diff);
	vec_foreach(analysis, &series->analyses)
		analysis_free(*analysis);
	vec_foreach(profile, &series->profiles)
		profile_free(*profile);
	vec_free(&series->analyses);
	vec_free(&series->profiles);
}

/* Opens a sketch as the profile of a whole run of a command, and clears it. */
static struct profile *whole_run(struct sketch *sketch)
{
	for (size_t i = 0; i < sketch->message->n_count_weights; i++)
		sketch->message->count_weights[i] *= NS_PER_MS;
	_cleanup_vec_ byte_vec bytes = { 0 };
	vec_reserve(&bytes, hotasm__profile__get_packed_size(sketch->message));
	bytes.count = hotasm__profile__pack(sketch->message, bytes.items);
	sketch_clear(sketch);
	struct profile *profile = replay_open(cursor_of(bytes.items, bytes.count), 1);
	profile->trial->events[0] = "cpu-clock";
	profile->trial->from_exec = profile->events[0].is_time = true;
	profile->trial->end = HOTASM__END__EXITED;
	profile->trial->machine = "one machine";
	return profile;
}

static struct profile *work(uint64_t parse_ms, uint64_t render_ms)
{
	struct sketch sketch = sketch_new();
	sketch_sample(&sketch, parse_ms, "parse a.c 3");
	sketch_sample(&sketch, render_ms, "render a.c 9");
	return whole_run(&sketch);
}

/* Takes over the profile. */
static int try_add(struct series *series, int side, struct profile *profile, struct run_facts facts)
{
	vec_add(&series->profiles, profile);
	const struct analysis *analysis = *vec_add(&series->analyses, analysis_new(profile, &series->view));
	return diff_add_run(&series->diff, side, side ? "new" : "old", analysis, facts, &series->failure);
}

static void add(struct series *series, int side, struct profile *profile, struct run_facts facts)
{
	assert_int_equal(try_add(series, side, profile, facts), 0);
}

static const struct diff *finish(struct series *series)
{
	diff_finish(&series->diff);
	return &series->diff;
}

static const struct diff *pair(struct series *series, struct profile *before, struct profile *after)
{
	add(series, 0, before, NO_FACTS);
	add(series, 1, after, NO_FACTS);
	return finish(series);
}

static struct run_facts timed(double wall_ms, double cpu_ms)
{
	return (struct run_facts){ (uint64_t)(wall_ms * MS), (uint64_t)(cpu_ms * MS) };
}

static const char *warning_of(const warning_vec *warnings, const char *code)
{
	vec_foreach(warning, warnings)
		if (streq(warning->code, code))
			return warning->message;
	return "";
}

static void assert_adds_up(const change_vec *changes, const struct cost *cost)
{
	for (int side = 0; side < 2; side++) {
		double sum = 0;
		vec_foreach(change, changes)
			sum += change->costs[side];
		assert_float_equal(sum / cost->total.values[side], 1, 1e-6);
	}
}

TEST(cost_of_one_and_a_half_times_the_work_is_that_though_no_share_moves)
{
	static const uint64_t amounts[2][5] = { { 200, 204, 198, 202, 196 }, { 297, 306, 294, 300, 303 } };
	SERIES(series);
	for (int side = 0; side < 2; side++)
		for (size_t i = 0; i < 5; i++)
			add(&series, side, work(3 * amounts[side][i], amounts[side][i]), NO_FACTS);
	const struct diff *diff = finish(&series);
	const struct ratio *total = &diff->cost.total;
	assert_string_equal(diff->cost.unit, "ns/run");
	assert_float_equal(total->ratio, 1.5, 1e-6);
	assert_true(total->has_interval && !diff->cost.is_paired);
	assert_float_equal(total->low, 1.4658, 1e-3);
	assert_float_equal(total->high, 1.5350, 1e-3);
	assert_true(ratio_exceeds(total, 0.49) && !ratio_exceeds(total, 0.51));
	assert_int_equal(diff->typical[0], 0);
	assert_int_equal(diff->typical[1], 3);

	const struct change *parse = &diff->methods.items[0];
	assert_string_equal(parse->name, "parse");
	assert_ms(parse->costs[1] - parse->costs[0], 300);
	assert_true(parse->is_share_noise && !parse->is_noise);
	assert_adds_up(&diff->methods, &diff->cost);
}

TEST(cost_that_is_spread_over_many_methods_shows_in_their_source)
{
	struct profile *profiles[2];
	for (uint64_t side = 0; side < 2; side++) {
		struct sketch sketch = sketch_new();
		for (int i = 0; i < 300; i++) {
			_cleanup_free_ char *frame = xasprintf("pass%d a.c 3", i);
			sketch_sample(&sketch, 2 + side, frame);
		}
		profiles[side] = whole_run(&sketch);
	}
	SERIES(series);
	const struct diff *diff = pair(&series, profiles[0], profiles[1]);
	assert_true(diff->methods.items[0].is_noise);
	assert_false(diff->origins.items[0].is_noise);
	assert_adds_up(&diff->origins, &diff->cost);
}

TEST(cost_that_fell_is_charged_to_the_method_that_shrank_and_not_to_the_share_that_grew)
{
	SERIES(series);
	const struct diff *diff = pair(&series, work(5000, 1000), work(1000, 1000));
	assert_int_equal(ratio_verdict(&diff->cost.total), VERDICT_FASTER);
	assert_false(diff->cost.total.has_interval);
	const struct change *parse = &diff->methods.items[0], *render = parse;
	while (!streq(render->name, "render"))
		render++;
	assert_string_equal(parse->name, "parse");
	assert_true(!parse->is_noise && render->is_noise && !render->is_share_noise);
	changes_sort_by_share(&series.diff.methods);
	assert_string_equal(diff->methods.items[0].name, "render");
}

TEST(cost_of_single_runs_must_grow_by_more_than_the_sampling_error)
{
	SERIES(brief);
	assert_false(ratio_exceeds(&pair(&brief, work(20, 20), work(23, 23))->cost.total, 0.05));
	SERIES(lengthy);
	assert_true(ratio_exceeds(&pair(&lengthy, work(2000, 2000), work(2300, 2300))->cost.total, 0.05));
}

TEST(cost_of_runs_with_equal_counts_is_not_exact_to_a_sample)
{
	SERIES(series);
	for (int i = 0; i < 6; i++)
		add(&series, i % 2, work(5, 5 + i % 2), NO_FACTS);
	assert_int_equal(ratio_verdict(&finish(&series)->cost.total), VERDICT_SAME);
}

TEST(cost_takes_a_row_that_varies_between_runs_for_noise_however_many_its_samples)
{
	static const uint64_t parse_ms[2][3] = { { 10000, 30000, 20000 }, { 35000, 15000, 25000 } };
	SERIES(series);
	for (int side = 0; side < 2; side++)
		for (size_t i = 0; i < 3; i++)
			add(&series, side, work(parse_ms[side][i], 10000), NO_FACTS);
	const struct diff *diff = finish(&series);
	assert_false(ratio_exceeds(&diff->cost.total, 0));
	vec_foreach(change, &diff->methods)
		assert_true(change->is_noise && change->is_share_noise);
}

TEST(cost_pairs_runs_whose_start_times_alternate)
{
	for (int alternates = 0; alternates < 2; alternates++) {
		SERIES(series);
		for (uint64_t i = 0; i < 8; i++) {
			uint64_t side = i % 2, drifting_ms = 1000 + 300 * (i / 2);
			struct profile *profile = work(drifting_ms + side * drifting_ms / 10, 1);
			profile->trial->started_unix_ns = 1 + i + (alternates ? 0 : 100 * side);
			add(&series, (int)side, profile, NO_FACTS);
		}
		assert_int_equal(ratio_verdict(&finish(&series)->cost.total),
				 alternates ? VERDICT_SLOWER : VERDICT_SAME);
	}
}

TEST(cost_leaves_out_one_disturbed_run_but_never_a_fork)
{
	static const char *const said[] = { "2.50 times as much as the other 4", "Pair 3 ", "" };
	static const uint64_t after_ms[] = { 1200, 1210, 3000, 1190, 1200 };
	for (int variant = 0; variant < 3; variant++) {
		bool is_fork = variant == 2;
		SERIES(series);
		series.diff.is_interleaved = variant == 1;
		for (size_t i = 0; i < 10; i++) {
			struct profile *profile = work(i % 2 ? after_ms[i / 2] - 100 : 900, 100);
			profile->trial->operations = is_fork;
			add(&series, (int)(i % 2), profile, NO_FACTS);
		}
		const struct diff *diff = finish(&series);
		assert_float_equal(diff->cost.total.ratio, is_fork ? 1.56 : 1.2, 1e-6);
		assert_true(diff->cost.total.high > 1.559 && (is_fork || diff->cost.total.low > 1.18));
		assert_int_equal(diff->runs[1].items[2].is_disturbed, !is_fork);
		assert_contains(warning_of(&diff->warnings, "disturbed-run"), said[variant]);
		assert_adds_up(&diff->methods, &diff->cost);
	}
}

TEST(cost_is_unknown_for_a_part_of_a_run_unless_its_operations_are_given)
{
	static const char *const reasons[] = { "already running", "older hotasm", "--delay", "cut short",
					       "ended before" };
	for (size_t i = 0; i < 2 * ARRAY_SIZE(reasons); i++) {
		size_t reason = i / 2;
		uint64_t has_operations = i % 2;
		struct profile *part = work(300, 300);
		part->trial->from_exec = reason > 1;
		part->trial->machine = reason == 1 ? "" : part->trial->machine;
		part->trial->delay_ns = reason == 2;
		if (reason > 2)
			part->trial->end = reason == 3 ? HOTASM__END__LIMIT : HOTASM__END__DURATION;
		SERIES(series);
		add(&series, 0, work(300, 300), (struct run_facts){ .operations = 300 * has_operations });
		add(&series, 1, part, (struct run_facts){ .operations = 200 * has_operations });
		const struct cost *cost = &finish(&series)->cost;
		if (has_operations) {
			assert_string_equal(cost->unit, "ns/op");
			assert_ms(cost->total.values[0], 2);
			assert_ms(cost->total.values[1], 3);
		} else {
			assert_int_equal(ratio_verdict(&cost->total), VERDICT_UNKNOWN);
			assert_contains(cost->why_unknown, "because new ");
			assert_contains(cost->why_unknown, reasons[reason]);
		}
	}
}

TEST(cost_does_not_divide_a_window_by_the_operations_of_the_whole_trial)
{
	SERIES(series);
	series.view.to_ns = NS_PER_S / 2;
	struct profile *before = work(100, 100), *after = work(100, 100);
	before->trial->operations = after->trial->operations = 10;
	assert_contains(pair(&series, before, after)->cost.why_unknown, "--from or --to");
}

TEST(cost_makes_up_for_lost_samples)
{
	SERIES(series);
	struct profile *lossy = work(300, 300);
	lossy->events[0].lost = 400;
	assert_float_equal(pair(&series, work(500, 500), lossy)->cost.total.ratio, 1, 1e-6);
}

static struct profile *counted(struct profile *profile, const char *name, double value, double running_share)
{
	vec_add(&profile->counters, { name, (uint64_t)value, running_share, .is_time = ends_with(name, "-clock") });
	return profile;
}

TEST(cost_comes_from_a_counter_only_if_every_run_has_an_exact_one_that_covers_the_view)
{
	SERIES(both);
	const struct diff *diff = pair(&both, counted(work(5, 5), "task-clock", 10.2 * MS, 1),
				       counted(work(5, 5), "task-clock", 10.71 * MS, 1));
	assert_int_equal(diff->cost.source, COST_FROM_COUNTER);
	assert_float_equal(diff->cost.total.ratio, 1.05, 1e-6);
	assert_adds_up(&diff->methods, &diff->cost);
	assert_string_equal(diff->cost.counters.items[0].name, "task-clock");

	SERIES(one);
	diff = pair(&one, counted(work(5, 5), "task-clock", 10.2 * MS, 1), work(5, 5));
	assert_true(diff->cost.source == COST_FROM_SAMPLES && diff->cost.counters.count == 0);

	SERIES(filtered);
	filtered.view.thread = "main";
	diff = pair(&filtered, counted(work(5, 5), "task-clock", 50 * MS, 1),
		    counted(work(5, 5), "task-clock", 90 * MS, 1));
	assert_float_equal(diff->cost.total.ratio, 1, 1e-6);

	for (int is_shared = 0; is_shared < 2; is_shared++) {
		SERIES(series);
		for (int side = 0; side < 2; side++) {
			struct profile *profile = counted(work(5, 5), "cycles", 10.2 * MS, is_shared ? 0.5 : 1);
			profile->trial->events[0] = "cycles";
			profile->events[0].is_time = false;
			add(&series, side, profile, NO_FACTS);
		}
		assert_int_equal(finish(&series)->cost.source, is_shared ? COST_FROM_SAMPLES : COST_FROM_COUNTER);
		assert_string_equal(series.diff.cost.unit, "cycles/run");
	}
}

TEST(cost_divides_counters_by_the_operations_but_not_their_quotients)
{
	SERIES(series);
	for (uint64_t side = 0; side < 2; side++) {
		struct profile *profile = counted(counted(work(5, 5), "cycles", 1000, 1), "instructions", 3000, 1);
		profile->counters.items[1].config = PERF_COUNT_HW_INSTRUCTIONS;
		profile->counters.items[0].value *= 1 + side;
		add(&series, (int)side, profile, (struct run_facts){ .operations = 10 });
	}
	const struct cost *cost = &finish(&series)->cost;
	assert_int_equal(cost->counters.count, 3);
	assert_float_equal(cost->counters.items[0].ratio.values[1], 200, 1e-6);
	assert_string_equal(cost->counters.items[2].name, "instructions_per_cycle");
	assert_float_equal(cost->counters.items[2].ratio.values[0], 3, 1e-6);
	assert_float_equal(cost->counters.items[2].ratio.ratio, 0.5, 1e-6);
}

TEST(cost_that_no_sample_stands_for_gets_its_own_row)
{
	SERIES(series);
	add(&series, 0, work(500, 500), timed(1000, 1000));
	add(&series, 1, work(500, 500), timed(1600, 1600));
	const struct diff *diff = finish(&series);
	assert_int_equal(diff->cost.source, COST_FROM_CPU_TIME);
	assert_string_equal(diff->methods.items[0].name, CHANGE_UNSAMPLED);
	assert_ms(diff->methods.items[0].costs[1], 600);
	assert_true(!diff->methods.items[0].is_noise && diff->methods.items[1].is_noise);
	assert_adds_up(&diff->methods, &diff->cost);
	assert_string_equal(warning_of(&diff->warnings, "wall-disagrees"), "");
}

TEST(cost_of_saved_runs_is_their_threads_cpu_time_only_where_the_samples_miss_much)
{
	for (int misses_much = 0; misses_much < 2; misses_much++) {
		SERIES(series);
		struct profile *before = work(500, 500), *after = work(500, 500);
		before->threads.items[0].cpu_ns = 1010 * NS_PER_MS;
		after->threads.items[0].cpu_ns = (misses_much ? 1212 : 1050) * NS_PER_MS;
		assert_float_equal(pair(&series, before, after)->cost.total.ratio, misses_much ? 1.2 : 1, 1e-6);
	}
}

TEST(cost_of_a_timed_run_needs_no_samples)
{
	SERIES(series);
	for (uint64_t i = 0; i < 6; i++)
		add(&series, (int)(i % 2), work(i == 2, 0), timed(1, i % 2 ? 0.6 : 0.4));
	const struct diff *diff = finish(&series);
	assert_float_equal(diff->cost.total.ratio, 1.5, 1e-6);
	assert_int_equal(diff->typical[0], 1);
	assert_adds_up(&diff->methods, &diff->cost);
	assert_contains(warning_of(&diff->side_warnings[0], "few-samples"), "1 before and 0 after");
	assert_contains(warning_of(&diff->side_warnings[1], "no-samples"), "1 before and 0 after");
}

TEST(few_samples_on_one_side_are_told_of_that_side_alone)
{
	SERIES(series);
	for (int i = 0; i < 6; i++)
		add(&series, i % 2, work(i % 2 ? 500 : 5, 0), NO_FACTS);
	const struct diff *diff = finish(&series);
	assert_contains(warning_of(&diff->side_warnings[0], "few-samples"), "15 in 3 runs");
	assert_string_equal(warning_of(&diff->side_warnings[1], "few-samples"), "");
}

TEST(commands_that_sleep_without_root_get_the_same_two_warnings_on_both_sides)
{
	SERIES(series);
	for (uint64_t i = 0; i < 6; i++) {
		struct profile *profile = work(i < 2 ? 0 : 1 + i % 2, 0);
		profile->threads.items[0].cpu_ns = 3 * NS_PER_MS;
		vec_add(&profile->warnings, { "user-only", "Not root." });
		add(&series, (int)(i % 2), profile, timed(100, 3));
	}
	const warning_vec *sides = finish(&series)->side_warnings;
	for (int side = 0; side < 2; side++) {
		assert_contains(warning_of(&sides[side], "few-samples"), "2 before and 4 after");
		assert_string_equal(warning_of(&sides[side], "user-only"), "Not root.");
		assert_string_equal(warning_of(&sides[side], "no-samples"), "");
	}
}

TEST(cost_in_cycles_warns_when_only_the_cpu_time_grew)
{
	SERIES(series);
	for (int side = 0; side < 2; side++) {
		struct profile *profile = work(500, 500);
		profile->trial->events[0] = "cycles";
		profile->events[0].is_time = false;
		add(&series, side, profile, timed(1000 << side, 1000 << side));
	}
	assert_contains(warning_of(&finish(&series)->warnings, "cpu-disagrees"), "1.00 times the cycles, but 2.00");
}

TEST(cost_counts_a_child_that_nobody_waited_for)
{
	SERIES(series);
	add(&series, 0, work(500, 500), timed(1000, 1000));
	add(&series, 1, work(500, 1500), timed(1000, 1000));
	assert_float_equal(finish(&series)->cost.total.ratio, 2, 1e-6);
}

TEST(cost_warns_when_only_the_wall_time_grew)
{
	SERIES(series);
	for (int i = 0; i < 8; i++)
		add(&series, i % 2, work(50, 50), timed(i % 2 ? 200 + i : 100 + i, 100));
	const struct diff *diff = finish(&series);
	assert_false(ratio_exceeds(&diff->cost.total, 0));
	assert_contains(warning_of(&diff->warnings, "wall-disagrees"),
			"1.98 times the wall time, but 1.00 times the CPU");
}

TEST(cost_of_own_lines_has_their_library_calls_and_adds_up)
{
	SERIES(series);
	test_write("app.c", "void f() {\n\tcopy();\n\tg();\n}\n");
	series.root = test_directory();
	series.view.source_roots = (word_vec){ &series.root, 1 };
	for (int side = 0; side < 2; side++) {
		struct sketch sketch = sketch_new();
		sketch_sample(&sketch, 1000 + 2000 * side, "f $/app.c 2 > libc!memcpy - 0");
		sketch_sample(&sketch, 500, "libc!start - 0");
		sketch.is_approximate = side == 1;
		sketch_sample(&sketch, 700, "f $/app.c 3");
		add(&series, side, whole_run(&sketch), NO_FACTS);
	}
	const struct diff *diff = finish(&series);
	const struct change *lines = diff->own_lines.items;
	assert_int_equal(diff->own_lines.count, 2);
	assert_string_equal(lines[0].place, "app.c:2");
	assert_ms(lines[0].costs[1] - lines[0].costs[0], 2000);
	assert_string_equal(lines[1].name, CHANGE_NO_OWN_LINE);
	assert_true(lines[1].is_noise);
	assert_adds_up(&diff->own_lines, &diff->cost);
}

TEST(cost_that_moved_to_a_new_method_gets_no_listing_of_a_cold_one)
{
	for (int is_asked_for = 0; is_asked_for < 2; is_asked_for++) {
		SERIES(series);
		series.view.method_pattern = is_asked_for ? "stub" : NULL;
		for (int side = 0; side < 2; side++) {
			struct sketch sketch = sketch_new();
			sketch_sample(&sketch, 1000 + 1000 * side, side ? "slow a.c 3" : "usual a.c 9");
			sketch_sample(&sketch, 5 + 10 * side, "stub a.c 20");
			add(&series, side, whole_run(&sketch), NO_FACTS);
		}
		assert_string_equal(finish(&series)->shown_name ?: "none", is_asked_for ? "stub" : "none");
	}
}

TEST(cost_is_refused_for_no_samples_and_for_another_event)
{
	SERIES(series);
	add(&series, 0, work(5, 5), NO_FACTS);
	assert_int_equal(try_add(&series, 1, work(0, 0), NO_FACTS), -ENODATA);
	assert_contains(series.failure.message, "new has no samples to compare. ");
	struct profile *other = work(5, 5);
	other->trial->events[0] = "page-faults";
	assert_int_equal(try_add(&series, 1, other, NO_FACTS), -EINVAL);
	assert_contains(series.failure.message, "cpu-clock in old with page-faults in new");
}

static struct profile *on_jvm(const char *path, const char *build_id)
{
	struct profile *profile = work(5, 5);
	struct profile_code *code = &profile->codes.items[profile->codes.count - 1];
	code->path = (uint32_t)profile->strings.count;
	code->build_id = code->path + 1;
	vec_add(&profile->strings, path);
	vec_add(&profile->strings, build_id);
	return profile;
}

TEST(cost_comes_with_warnings_of_another_machine_jvm_or_privilege)
{
	SERIES(different);
	struct profile *after = on_jvm("/21/libjvm.so", "bb");
	after->trial->machine = "another";
	vec_add(&after->warnings, { "user-only", "Not root." });
	const warning_vec *warnings = &pair(&different, on_jvm("/17/libjvm.so", "aa"), after)->warnings;
	assert_contains(warning_of(warnings, "different-machines"),
			"old is from \"one machine\", and new from \"another\"");
	assert_contains(warning_of(warnings, "different-jvms"), "old ran /17/libjvm.so, and new ran /21/libjvm.so");
	assert_contains(warning_of(warnings, "different-privileges"), "in old but not in new");

	SERIES(alike);
	after = on_jvm("/copy/libjvm.so", "aa");
	after->trial->machine = "";
	assert_int_equal(pair(&alike, on_jvm("/17/libjvm.so", "aa"), after)->warnings.count, 0);
}

static double uniform(void)
{
	return ((double)test_random(1 << 30) + 0.5) / (1 << 30);
}

static double normal(void)
{
	double radius = sqrt(-2 * log(uniform()));
	return radius * cos(2 * M_PI * uniform());
}

/* Each is a fraction of the cost. A drift is common to the runs of a pair, and a spike hits one run in twenty. */
struct noise {
	double deviations[2], drift, spike;
};

struct rates {
	double covered, failed;
};

/* How often five runs a side have an interval that holds the true ratio, and how often they fail a gate of 10%. */
static struct rates simulate(double ratio, struct noise noise, bool is_interleaved)
{
	const int comparisons = 2000;
	SERIES(series);
	add(&series, 0, work(1, 1), NO_FACTS);
	struct diff_run run = series.diff.runs[0].items[0];
	run.is_timed = true;
	struct rates rates = { 0 };
	for (int i = 0; i < comparisons; i++) {
		struct diff_run items[2][5];
		for (size_t round = 0; round < 5; round++) {
			double common = exp(noise.drift * normal());
			for (int side = 0; side < 2; side++) {
				double own = exp(noise.deviations[side] * normal());
				own += test_random(20) == 0 ? noise.spike * uniform() : 0;
				run.totals[COST_FROM_CPU_TIME] = 1000 * MS * common * own * (side ? ratio : 1);
				items[side][round] = run;
			}
		}
		_cleanup_(warnings_clear) warning_vec warnings = { 0 };
		_cleanup_(cost_clear) struct cost cost;
		cost_find((diff_run_vec[]){ { items[0], 5 }, { items[1], 5 } }, is_interleaved, &warnings, &cost);
		rates.covered += (cost.total.low <= ratio && ratio <= cost.total.high) / (double)comparisons;
		rates.failed += ratio_exceeds(&cost.total, 0.10) / (double)comparisons;
	}
	return rates;
}

/* Of 2000 comparisons, a rate of 95% has a standard error of half a point. */
TEST(cost_interval_holds_the_true_ratio_19_times_in_20)
{
	static const struct noise kinds[] = {
		{ { 0.01, 0.01 } },
		{ { 0.05, 0.05 } },
		{ { 0.15, 0.15 } },
		{ { 0.01, 0.08 } },
		{ { 0.02, 0.02 }, .spike = 1 },
	};
	for (size_t i = 0; i < 2 * ARRAY_SIZE(kinds); i++)
		assert_float_equal(simulate(1.5, kinds[i / 2], i % 2).covered, 0.95, 0.025);
	assert_float_equal(simulate(1.5, (struct noise){ { 0.02, 0.02 }, .drift = 0.2 }, true).covered, 0.95, 0.02);
}

TEST(cost_gate_catches_a_fifth_more_and_spares_the_same_on_a_noisy_machine)
{
	struct noise noise = { { 0.04, 0.04 }, .drift = 0.1 };
	assert_true(simulate(1, noise, true).failed <= 0.01);
	assert_true(simulate(1.2, noise, true).failed >= 0.98);

	/* Two comparisons in five have such a spike. */
	noise = (struct noise){ { 0.03, 0.03 }, .drift = 0.1, .spike = 0.5 };
	assert_true(simulate(1, noise, true).failed <= 0.01);
	assert_true(simulate(1.2, noise, true).failed >= 0.87);
}
