/* --count with hardware that the machine may lack: a made-up hybrid CPU for the sampler, and made-up counts for the
 * reports. */

#include "tests/unit/test.h"

#include "client/analysis/counter_ratios.h"
#include "client/render/counters_report.h"
#include "daemon/resolver/profile/writer/compress.h"
#include "daemon/sampler/events/counters.h"
#include "daemon/sampler/targets/counting.h"
#include "tests/unit/sketch.h"

#define ATOM_PMU 10
#define HARDWARE(name) .type = PERF_TYPE_HARDWARE, .config = PERF_COUNT_HW_##name
#define SOFTWARE(name) .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_##name

/* A pipe stands in for a counter. The small cores lack bus-cycles, and no core has ref-cycles. */
static int open_hybrid(const struct perf_event_attr *attr, pid_t tid, int cpu)
{
	bool is_small = attr->config >> 32 == ATOM_PMU;
	uint32_t config = (uint32_t)attr->config;
	if (attr->type == ATOM_PMU)
		return -ENOENT;
	if (attr->type == PERF_TYPE_HARDWARE &&
	    (config == PERF_COUNT_HW_REF_CPU_CYCLES || (is_small && config == PERF_COUNT_HW_BUS_CYCLES)))
		return -ENOENT;
	assert_true(attr->sample_period == 0 && attr->precise_ip == 0);
	struct event_reading reading = { is_small ? 200 : 500, 100, is_small ? 20 : 30 };
	int ends[2];
	assert_int_equal(pipe(ends), 0);
	assert_int_equal(write(ends[1], &reading, sizeof(reading)), sizeof(reading));
	close(ends[1]);
	return ends[0];
}

static int plan_counting(struct event_plan *plan, const struct trial_spec *spec, struct failure *failure)
{
	static struct perf_host host = { .open = open_hybrid };
	host.sysfs = test_directory();
	test_write("devices/system/cpu/online", "0-3\n");
	test_write("bus/event_source/devices/cpu_core/cpus", "0-1\n");
	test_write("bus/event_source/devices/cpu_core/type", "4\n");
	test_write("bus/event_source/devices/cpu_atom/cpus", "2-3\n");
	test_write("bus/event_source/devices/cpu_atom/type", "10\n");
	assert_int_equal(event_plan_init(plan, &host, spec, 100000, failure), 0);
	return counters_add_counted(plan, spec, failure);
}

TEST(a_hybrid_cpu_adds_up_the_counts_of_its_kinds_of_core)
{
	struct trial_spec spec = {
		.counted_event_count = 3,
		.counted_events = { { HARDWARE(INSTRUCTIONS) }, { HARDWARE(BUS_CYCLES) }, { SOFTWARE(TASK_CLOCK) } },
		.limits.kernel = KERNEL_OFF
	};
	struct failure failure;
	_cleanup_(event_plan_clear) struct event_plan plan;
	assert_int_equal(plan_counting(&plan, &spec, &failure), 0);
	_cleanup_(targets_clear) target_vec targets = { 0 };
	struct target *self = vec_add(&targets, { getpid(), getpid(), -1, INSPECTION_EMPTY, -1 });
	assert_int_equal(task_open_directory(getpid(), &self->inspection.handles), 0);
	struct event_set *sampled = event_set_new(&spec, &plan, NULL, NULL);
	struct counting *counting = counting_new(&spec, &plan, &targets);
	assert_int_equal(counting_open(counting, sampled, &targets, &failure), 0);

	struct event_tally tallies[MAX_COUNTED_EVENTS];
	counting_read(counting, tallies);
	counting_free(counting);
	event_set_free(sampled);
	assert_true(tallies[0].count == 700 && tallies[0].enabled_ns == 100 && tallies[0].running_ns == 50);
	assert_true(tallies[0].config == PERF_COUNT_HW_INSTRUCTIONS && !tallies[0].is_on_some_cores);
	assert_true(tallies[1].count == 500 && tallies[1].is_on_some_cores);
	assert_true(tallies[0].excludes_kernel && !tallies[2].excludes_kernel && tallies[2].is_time);
}

TEST(an_event_that_cannot_or_may_not_be_counted_is_refused_with_the_reason)
{
	static const struct {
		struct event_spec event;
		const char *reason;
	} cases[] = {
		{ { HARDWARE(REF_CPU_CYCLES) }, "this machine does not have it" },
		{ { HARDWARE(INSTRUCTIONS), .exclude_user = true }, "kernel = off" },
		{ { SOFTWARE(CPU_MIGRATIONS) }, "kernel = off" },
		{ { SOFTWARE(CONTEXT_SWITCHES), .exclude_kernel = true }, "Leave out the \"u\"" },
		{ { .type = PERF_TYPE_TRACEPOINT, .config = 1 }, "only software, hardware, cache and core PMU" },
		{ { .type = PERF_TYPE_RAW, .config = 0x20003c }, "AnyThread" },
	};
	/* Only x86 has the last one's bit. */
	for (size_t i = 0; i < ARRAY_SIZE(cases) - (isa_host()->elf_machine != EM_X86_64); i++) {
		struct trial_spec spec = { .counted_event_count = 2,
					   .counted_events = { { SOFTWARE(PAGE_FAULTS) }, cases[i].event },
					   .limits.kernel = KERNEL_OFF };
		struct failure failure;
		_cleanup_(event_plan_clear) struct event_plan plan;
		assert_true(plan_counting(&plan, &spec, &failure) < 0);
		assert_int_equal(plan.refused_counted_event, 1);
		assert_contains(failure.message, cases[i].reason);
	}
}

TEST(a_count_is_scaled_for_the_time_that_it_waited_but_not_for_cores_that_lack_it)
{
	Hotasm__Counter waited = HOTASM__COUNTER__INIT;
	waited.count = 1ULL << 50;
	waited.enabled_ns = 4000 * NS_PER_S;
	waited.running_ns = 1000 * NS_PER_S;
	Hotasm__Counter partial = waited;
	partial.is_on_some_cores = true;
	_cleanup_(sketch_clear) struct sketch sketch = sketch_new();
	Hotasm__Profile message = *sketch.message;
	message.n_counters = 2;
	message.counters = (Hotasm__Counter *[]){ &waited, &partial };
	Hotasm__Trial trial = HOTASM__TRIAL__INIT;
	trial.n_events = 1;
	trial.n_counted_events = 2;
	trial.events = trial.counted_events = (char *[]){ "cycles", "r01c2" };

	_cleanup_vec_ byte_vec file = { 0 };
	_cleanup_(compressor_freep) struct compressor *compressor = compressor_new();
	compressor_add(compressor, &message.base);
	profile_file_make(&trial, compressor_finish(compressor), &file);
	struct failure failure;
	_cleanup_(profile_freep) struct profile *profile = NULL;
	assert_int_equal(profile_parse(cursor_of(file.items, file.count), &profile, &failure), 0);
	assert_int_equal(profile->counters.count, 2);
	assert_true(profile->counters.items[0].value == 1ULL << 52 && profile->counters.items[0].running_share == 0.25);
	assert_true(profile->counters.items[1].value == 1ULL << 50 && profile->counters.items[1].running_share == 0.25);
}

/* The text, the JSON and the warnings for a trial of 2 s, up to to_ns. The caller frees the result. */
static char *report_of(struct profile_counter *counters, size_t count, uint64_t operations, uint64_t to_ns)
{
	Hotasm__Trial trial = HOTASM__TRIAL__INIT;
	struct profile profile = { .trial = &trial, .elapsed_ns = 2 * NS_PER_S, .counters = { counters, count } };
	struct view view = VIEW_DEFAULTS;
	view.operations = operations;
	struct summary summary = { .profile = &profile, .view = &view, .time.has_window = to_ns < profile.elapsed_ns };
	char *text = NULL;
	size_t size = 0;
	FILE *out = open_memstream(&text, &size);
	text_counters_print(&(struct page){ out, &summary });
	json_t *report = json_object();
	json_add_counters(report, &summary);
	json_print(report, out);
	_cleanup_(warnings_clear) warning_vec warnings = { 0 };
	counters_warn(&profile, &warnings);
	vec_foreach(warning, &warnings)
		fprintf(out, "%s\n", warning->code);
	fclose(out);
	return text;
}

TEST(counters_get_their_ratios_and_their_values_for_each_operation)
{
	struct profile_counter counters[] = {
		{ "task-clock", 3 * NS_PER_S, 1, SOFTWARE(TASK_CLOCK), .is_time = true },
		{ "cycles", 6000000000, 1, HARDWARE(CPU_CYCLES) },
		{ "instructions", 9000000000, 1, HARDWARE(INSTRUCTIONS) },
		{ "branches:u", 1000, 1, HARDWARE(BRANCH_INSTRUCTIONS), .excludes_kernel = true },
		{ "branch-misses:u", 25, 1, HARDWARE(BRANCH_MISSES), .excludes_kernel = true },
		{ "LLC-loads", 400, 1, PERF_TYPE_HW_CACHE, 0x2 },
		{ "LLC-load-misses", 100, 1, PERF_TYPE_HW_CACHE, 0x10002 },
	};
	_cleanup_free_ char *text = report_of(counters, ARRAY_SIZE(counters), 1000000, 2 * NS_PER_S);
	assert_contains(text, "3000.000 ms            3000 ns/op  task-clock, 1.500 CPUs used\n");
	assert_contains(text, "6000 /op    cycles, 2.000 GHz\n");
	assert_contains(text, "instructions, 1.500 instructions per cycle\n");
	assert_contains(text, "branch-misses:u, user mode only, 2.50% of branches\n");
	assert_contains(text, "LLC-load-misses, 25.00% of LLC loads\n");
	assert_contains(text, "\"per_operation\":9000.0}");
	assert_contains(text, "{\"name\":\"instructions_per_cycle\",\"value\":1.5},{\"name\":\"branch_miss_rate:u\"");
	assert_null(strstr(text, "multiplexed"));

	_cleanup_free_ char *part = report_of(counters, ARRAY_SIZE(counters), 1000000, NS_PER_S);
	assert_contains(part, "the whole profile's");
	assert_true(!strstr(part, "/op") && !strstr(part, "per_operation"));
}

TEST(counters_of_other_modes_other_cores_or_no_time_make_no_ratio)
{
	struct profile_counter counters[] = {
		{ "cycles:u", 600, 0.5, HARDWARE(CPU_CYCLES), .excludes_kernel = true },
		{ "instructions", 900, 1, HARDWARE(INSTRUCTIONS) },
		{ "task-clock", 0, 0, SOFTWARE(TASK_CLOCK), .is_time = true },
		{ "branches", 1000, 0.4, HARDWARE(BRANCH_INSTRUCTIONS), .is_on_some_cores = true },
		{ "branch-misses", 25, 1, HARDWARE(BRANCH_MISSES) },
	};
	_cleanup_free_ char *text = report_of(counters, ARRAY_SIZE(counters), 0, 2 * NS_PER_S);
	assert_contains(text, "\"ratios\":[]");
	assert_contains(text, "cycles:u, user mode only (counted 50.0% of the time)\n");
	assert_contains(text, "<not counted> task-clock\n");
	assert_contains(text, "{\"name\":\"task-clock\",\"value\":null,\"running_share\":0.0");
	assert_contains(text, "counter-on-some-cores\ncounters-multiplexed\n");
}
