/* Hardware that the machine may lack, through a made-up sysfs and a made-up perf_event_open. */

#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "tests/unit/test.h"

#include "client/commands/recording/event_names.h"
#include "daemon/sampler/caveats.h"
#include "daemon/sampler/collectors/collector.h"
#include "daemon/sampler/events/bpf_backend.h"
#include "daemon/sampler/events/cpu/stack_copy.h"
#include "daemon/sampler/events/duplicates.h"

#define ATOM_PMU 10

static unsigned counted_cycles;
static bool lacks_remove_on_exec, lacks_extended_types;

/* The large cores are precise to level 3, the small ones to level 1. An eventfd stands in for a counter. */
static int open_hybrid(const struct perf_event_attr *attr, pid_t tid, int cpu)
{
	if (attr->remove_on_exec && lacks_remove_on_exec)
		return -EINVAL;
	if (attr->type == PERF_TYPE_HARDWARE && attr->config >> 32 && lacks_extended_types)
		return -ENOENT;
	if (attr->type == PERF_TYPE_HARDWARE && attr->config >> 32 == ATOM_PMU && attr->precise_ip > 1)
		return -EOPNOTSUPP;
	return eventfd(counted_cycles, EFD_CLOEXEC | EFD_NONBLOCK);
}

static int plan_trial(struct event_plan *plan, struct trial_spec *spec, uint64_t kernel_max_hz, struct failure *failure)
{
	static struct perf_host host = { .open = open_hybrid };
	host.sysfs = test_directory();
	test_write("devices/system/cpu/online", "0-1,4-5\n");
	test_write("bus/event_source/devices/cpu_core/cpus", "0-1\n");
	test_write("bus/event_source/devices/cpu_core/type", "4\n");
	test_write("bus/event_source/devices/cpu_atom/cpus", "4-5\n");
	test_write("bus/event_source/devices/cpu_atom/type", "10\n");
	spec->limits.frequency_hz = DEFAULT_MAX_FREQUENCY_HZ;
	struct send_queue *queue = send_queue_new(MIB);
	int r = event_plan_init(plan, &host, spec, kernel_max_hz, failure);
	if (r == 0)
		r = collector_for(spec)->plan(spec, plan, queue, failure);
	send_queue_free(queue);
	return r;
}

static int make_plan(struct event_plan *plan, const struct event_spec *event, uint64_t kernel_max_hz,
		     struct failure *failure)
{
	struct trial_spec spec = { .event_count = event != NULL };
	if (event)
		spec.events[0] = *event;
	return plan_trial(plan, &spec, kernel_max_hz, failure);
}

/* Plans cycles on a machine where they count. */
static void plan_cycles(struct event_plan *plan, uint32_t precise, uint32_t stack_bytes)
{
	struct failure failure;
	struct trial_spec spec = { .event_count = 1,
				   .events = { { PERF_TYPE_HARDWARE, precise } },
				   .stack_bytes = stack_bytes };
	counted_cycles = 1;
	assert_int_equal(plan_trial(plan, &spec, 100000, &failure), 0);
}

static unsigned precise_on_large_cores(uint32_t precise, uint32_t stack_bytes)
{
	_cleanup_(event_plan_clear) struct event_plan plan;
	plan_cycles(&plan, precise, stack_bytes);
	const struct counter *counter = &plan.counters.items[plan.counters.count - 1];
	assert_int_equal(counter_has_perf_stacks(counter), counter->attr.precise_ip == 0);
	return counter->attr.precise_ip;
}

/* The caveats' records, with spaces for their NULs. It is valid until the next call. */
static const char *caveats_text_for(const struct attachment *attachment, const uint64_t *counter_samples)
{
	static char text[4096];
	int sockets[2];
	struct send_queue *queue = send_queue_new(MIB);
	send_queue_warn(queue, "first", "The queue is never empty.");
	caveats_report(attachment, counter_samples, queue);
	assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets), 0);
	_cleanup_close_ int ours = sockets[0], theirs = sockets[1];
	assert_true(send_queue_flush(queue, ours) > 0);
	send_queue_free(queue);
	memset(text, 0, sizeof(text));
	for (ssize_t i = read(theirs, text, sizeof(text) - 1); i-- > 0;)
		text[i] = text[i] ? text[i] : ' ';
	return text;
}

static const char *caveats_text(const struct attachment *attachment)
{
	return caveats_text_for(attachment, (uint64_t[]){ 1, 3 });
}

TEST_ON(EM_X86_64, cycles_open_on_every_core_type_as_precisely_as_leaves_the_counters_free)
{
	struct failure failure;
	_cleanup_(event_plan_clear) struct event_plan plan;
	counted_cycles = 1;
	assert_int_equal(make_plan(&plan, NULL, 100000, &failure), 0);
	assert_true(plan.default_is_cycles && plan.counters.count == 2 && plan.cpus.count == 4);
	const struct counter *atom = &plan.counters.items[0], *core = &plan.counters.items[1];
	assert_true(atom->attr.config >> 32 == ATOM_PMU && atom->attr.precise_ip == 1 && core->attr.precise_ip == 2);
	assert_true(counter_runs_on(atom, 5) && !counter_runs_on(atom, 1) && plan.events[0].precise == 1);
	assert_int_equal(precise_on_large_cores(3, 0), 3);
}

TEST_ON(EM_X86_64, stacks_and_amd_get_precise_samples_only_on_request)
{
	assert_int_equal(precise_on_large_cores(0, DEFAULT_STACK_BYTES), 0);
	assert_int_equal(precise_on_large_cores(1, DEFAULT_STACK_BYTES), 2);
	test_write("bus/event_source/devices/ibs_op/type", "11\n");
	assert_int_equal(precise_on_large_cores(0, 0), 0);
	assert_int_equal(precise_on_large_cores(1, 0), 2);
}

TEST(cycles_get_a_fixed_period_from_the_fastest_clock)
{
	_cleanup_(event_plan_clear) struct event_plan plan;
	test_write("devices/system/cpu/cpu1/cpufreq/cpuinfo_max_freq", "4000000\n");
	test_write("devices/system/cpu/cpu5/cpufreq/cpuinfo_max_freq", "3000000\n");
	plan_cycles(&plan, 0, 0);
	assert_int_equal(plan.events[0].period, 4000000000 / DEFAULT_FREQUENCY_HZ);
	assert_true(plan.events[0].ns_per_unit == 0.25 && plan.counters.count == 2);
	vec_foreach(counter, &plan.counters)
		assert_true(!counter->attr.freq && counter->attr.sample_period == plan.events[0].period);
}

TEST(without_cpufreq_the_clock_is_measured_and_an_absurd_result_is_not_believed)
{
	struct failure failure;
	_cleanup_(event_plan_clear) struct event_plan stalled, fast;
	plan_cycles(&stalled, 0, 0);
	assert_int_equal(stalled.clock_hz, 3000000000);
	/* So many cycles in the moment that is measured are more than 3 GHz, even if that moment is a second. */
	counted_cycles = 4000000000;
	assert_int_equal(make_plan(&fast, NULL, 100000, &failure), 0);
	assert_in_range(fast.clock_hz, 4000000000, 4000000000 * 5000);
}

TEST_ON(EM_X86_64, bpf_keeps_intel_from_batching_precise_samples)
{
	_cleanup_(event_plan_clear) struct event_plan plan;
	plan_cycles(&plan, 0, 0);
	struct perf_event_attr attr = bpf_backend_attr(&plan, &plan.counters.items[1]);
	assert_true(attr.precise_ip > 0 && !attr.freq);
	assert_true(attr.wakeup_events == 1 && !attr.watermark);
}

TEST(a_kernel_without_remove_on_exec_is_called_too_old)
{
	struct failure failure;
	_cleanup_(event_plan_clear) struct event_plan plan;
	lacks_remove_on_exec = true;
	int r = make_plan(&plan, NULL, 100000, &failure);
	lacks_remove_on_exec = false;
	assert_int_equal(r, -EOPNOTSUPP);
	assert_contains(failure.message, "is too old");
}

/* How often an event at this frequency uses up a tick's share in a second. */
static unsigned count_throttling(struct throttle_limit limit, uint64_t frequency_hz)
{
	struct throttle_watch watch = { 0 };
	unsigned count = 0;
	for (uint64_t i = 0; i < frequency_hz; i++)
		count += throttle_watch_note(&watch, limit, 42, 0, NS_PER_S + i * NS_PER_S / frequency_hz);
	return count;
}

TEST(the_kernel_s_limit_is_throttled_and_the_rate_chosen_under_it_is_not)
{
	static const struct throttle_limit limits[] = {
		{ 1000, 4000000 }, { 500, 4000000 }, { 2000, 1000000 }, { 3000, 3333333 }, { 100000, 10000000 },
	};
	for (size_t i = 0; i < ARRAY_SIZE(limits); i++) {
		uint64_t safe_hz = throttle_safe_hz(limits[i]);
		assert_in_range(safe_hz, limits[i].max_hz * 2 / 5, limits[i].max_hz);
		assert_true(count_throttling(limits[i], safe_hz) == 0 && !throttle_can_hit(limits[i], safe_hz));
		assert_true(count_throttling(limits[i], limits[i].max_hz) > 0 &&
			    throttle_can_hit(limits[i], limits[i].max_hz));
	}
	assert_int_equal(throttle_safe_hz((struct throttle_limit){ 1, 4000000 }), 1);

	struct failure failure;
	_cleanup_(event_plan_clear) struct event_plan plan;
	assert_int_equal(make_plan(&plan, NULL, 1000, &failure), 0);
	assert_in_range(plan.frequency_hz, 250, 900);
}

TEST(cycles_that_open_but_count_nothing_give_way_to_the_clock)
{
	struct failure failure;
	_cleanup_(event_plan_clear) struct event_plan plan;
	counted_cycles = 0;
	assert_int_equal(make_plan(&plan, NULL, 100000, &failure), 0);
	assert_true(!plan.default_is_cycles && plan.counters.count == 1 && plan.events[0].is_time);
}

TEST(events_that_could_watch_others_are_refused)
{
	static const struct event_spec specs[] = {
		{ .type = PERF_TYPE_TRACEPOINT, .config = 1 },
		{ .type = 17, .config = 1 },
		{ .type = PERF_TYPE_HARDWARE, .config = 17ULL << 32 },
		{ .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_BPF_OUTPUT },
	};
	counted_cycles = 1;
	for (size_t i = 0; i < ARRAY_SIZE(specs); i++) {
		struct failure failure;
		_cleanup_(event_plan_clear) struct event_plan plan;
		assert_int_equal(make_plan(&plan, &specs[i], 100000, &failure), -EPERM);
	}
}

TEST_ON(EM_X86_64, a_raw_event_that_counts_the_sibling_thread_is_refused)
{
	struct failure failure;
	_cleanup_(event_plan_clear) struct event_plan plan;
	assert_int_equal(make_plan(&plan, &(struct event_spec){ PERF_TYPE_RAW, .config = 0x20003c }, 100000, &failure),
			 -EPERM);
}

TEST_ON(EM_AARCH64, cycles_open_on_every_arm_core_type_and_are_never_precise)
{
	struct failure failure;
	_cleanup_(event_plan_clear) struct event_plan plan, old, precise;
	plan_cycles(&plan, 0, 0);
	assert_true(plan.counters.count == 2 && plan.counters.items[0].attr.config >> 32 == ATOM_PMU);
	assert_true(plan.events[0].precise == 0 && plan.counters.items[1].attr.precise_ip == 0);
	assert_true(make_plan(&precise, &(struct event_spec){ PERF_TYPE_HARDWARE, 1 }, 100000, &failure) < 0);

	lacks_extended_types = true;
	plan_cycles(&old, 0, 0);
	lacks_extended_types = false;
	assert_true(old.counters.count == 2 && old.counters.items[0].attr.type == ATOM_PMU);
	assert_int_equal(old.counters.items[0].attr.config, 0x11); /* CPU_CYCLES */
}

TEST(bpf_copies_no_stack_on_a_kernel_that_it_could_freeze)
{
	struct backend *backend = NULL;
	struct event_plan plan = { .kernel = { 6, 1, 27 }, .stack_bytes = DEFAULT_STACK_BYTES };
	assert_contains(bpf_backend_obstacle(&plan), "can freeze this kernel");
	assert_int_equal(bpf_backend_new(&plan, &backend), -EOPNOTSUPP);
	plan.kernel.patch = 36;
	assert_null(bpf_backend_obstacle(&plan));
	assert_null(bpf_backend_obstacle(&(struct event_plan){ .kernel = { 6, 1, 27 } }));
}

/* Two events on one thread, enabled for 100 ns, of which they had a counter for 30 and 20. */
static int attach_multiplexed(struct backend *backend, pid_t tid, unsigned round, struct attach_mode mode,
			      opened_event_vec *events)
{
	for (int counter = 0; counter < 2; counter++) {
		int ends[2];
		uint64_t reading[] = { 0, 100, counter ? 20 : 30 };
		assert_true(pipe(ends) == 0 && write(ends[1], reading, sizeof(reading)) == sizeof(reading) &&
			    close(ends[1]) == 0);
		vec_add(events, { ends[0], counter });
	}
	return 0;
}

/* Attaches the plan's events to this thread. */
static void attach_self(struct attachment *attachment)
{
	static struct trial_spec spec;
	struct failure failure;
	attachment->events = event_set_new(&spec, &attachment->plan, attachment->backend, NULL);
	_cleanup_(targets_clear) target_vec targets = { 0 };
	struct target *self = vec_add(&targets, { getpid(), getpid(), -1, INSPECTION_EMPTY, -1 });
	assert_int_equal(task_open_directory(getpid(), &self->inspection.handles), 0);
	assert_int_equal(event_set_attach_round(attachment->events, &targets, &failure), 1);
}

static void detach_self(struct attachment *attachment)
{
	event_set_free(attachment->events);
	event_plan_clear(&attachment->plan);
}

TEST_ON(EM_X86_64, multiplexing_throttling_precision_and_the_share_of_each_core_type_are_stated)
{
	struct backend backend = { &(struct backend_ops){ BACKEND_PERF, attach_multiplexed }, .throttled = 3 };
	struct attachment attachment = { .backend = &backend };
	test_write("bus/event_source/devices/ibs_op/type", "11\n");
	plan_cycles(&attachment.plan, 1, DEFAULT_STACK_BYTES);
	attach_self(&attachment);

	const char *text = caveats_text(&attachment);
	assert_contains(text, "Column 1 counted 50% of the time: multiply its counts by 2.00. Something else");
	assert_contains(text, "25% on cpu_atom. Column 1: 75% on cpu_core. Pin the target with taskset");
	assert_contains(text, "paused sampling about 3 times");
	assert_contains(text, "come from IBS");
	assert_contains(text, "Precise samples have no callers");
	backend.throttled = 0;
	attachment.plan.throttle.max_hz = 2 * perf_host_max_hz();
	attachment.plan.frequency_hz = (uint32_t)perf_host_max_hz();
	assert_contains(caveats_text(&attachment), "the kernel lowered kernel.perf_event_max_sample_rate");
	attachment.plan.frequency_hz /= 10;
	assert_null(strstr(caveats_text(&attachment), "throttled"));
	detach_self(&attachment);
}

/* A CPU with one hardware counter, on which the trial's events take equal turns. */
static unsigned events_on_one_counter;

static int attach_to_one_counter(struct backend *backend, pid_t tid, unsigned round, struct attach_mode mode,
				 opened_event_vec *events)
{
	/* Each event has a plan's counter for each of the two kinds of core, and the thread runs on the first. */
	for (unsigned counter = 0; counter < 2 * events_on_one_counter; counter += 2) {
		int ends[2];
		uint64_t reading[] = { 0, 100, 100 / events_on_one_counter };
		assert_true(pipe(ends) == 0 && write(ends[1], reading, sizeof(reading)) == sizeof(reading) &&
			    close(ends[1]) == 0);
		vec_add(events, { ends[0], counter });
	}
	return 0;
}

/* The caveats of a trial on that CPU, whose thread has 3e9 cycles a second, under this perf_event_max_sample_rate. */
static const char *caveats_of_trial(struct trial_spec spec, enum backend_choice choice, uint64_t kernel_max_hz)
{
	struct failure failure;
	struct backend backend = { &(struct backend_ops){ choice, attach_to_one_counter } };
	struct attachment attachment = { .backend = &backend };
	counted_cycles = 1;
	events_on_one_counter = spec.event_count;
	assert_int_equal(plan_trial(&attachment.plan, &spec, kernel_max_hz, &failure), 0);
	if (attachment.plan.period)
		backend.throttled = count_throttling(attachment.plan.throttle, 3000000000 / attachment.plan.period);
	attach_self(&attachment);
	const char *text = caveats_text_for(&attachment, (uint64_t[]){ 4, 0, 4, 0 });
	detach_self(&attachment);
	return text;
}

TEST(events_take_no_turns_once_fewer_are_sampled)
{
	struct trial_spec spec = { .event_count = 2,
				   .events = { { PERF_TYPE_HARDWARE },
					       { PERF_TYPE_HARDWARE, .config = PERF_COUNT_HW_INSTRUCTIONS } } };
	assert_contains(caveats_of_trial(spec, BACKEND_PERF, 100000),
			"multiply its counts by 2.00. Sample fewer at once.");
	spec.event_count = 1;
	assert_null(strstr(caveats_of_trial(spec, BACKEND_PERF, 100000), "multiplexed"));
}

TEST(a_wall_trial_without_root_is_not_said_to_miss_the_time_in_the_kernel)
{
	for (int is_wall = 0; is_wall < 2; is_wall++) {
		struct failure failure;
		struct trial_spec spec = { .event_count = 1, .events = { { PERF_TYPE_SOFTWARE, .is_wall = is_wall } } };
		struct backend backend = { &(struct backend_ops){ BACKEND_PERF } };
		struct attachment attachment = { .backend = &backend };
		assert_int_equal(plan_trial(&attachment.plan, &spec, 100000, &failure), 0);
		attachment.plan.is_user_only = true;
		assert_contains(caveats_text(&attachment), is_wall ? "in the kernel is counted" : "was not sampled");
		event_plan_clear(&attachment.plan);
	}
}

TEST(throttling_ends_with_a_longer_period_or_a_higher_limit)
{
	struct trial_spec spec = { .event_count = 1,
				   .events = { { PERF_TYPE_HARDWARE, .config = PERF_COUNT_HW_INSTRUCTIONS } },
				   .period = 300000 };
	assert_contains(caveats_of_trial(spec, BACKEND_PERF, 5000), "Raise --period, or raise that limit.");
	assert_null(strstr(caveats_of_trial(spec, BACKEND_PERF, 100000), "paused sampling about"));
	spec.period *= 10;
	assert_null(strstr(caveats_of_trial(spec, BACKEND_PERF, 5000), "paused sampling about"));
}

TEST_ON(EM_X86_64, leaving_out_the_p_ends_the_warnings_of_ibs_and_precise_stacks_on_both_backends)
{
	static const enum backend_choice choices[] = { BACKEND_PERF, BACKEND_BPF };
	test_write("bus/event_source/devices/ibs_op/type", "11\n");
	for (size_t i = 0; i < ARRAY_SIZE(choices); i++) {
		struct trial_spec spec = { .event_count = 1,
					   .events = { { PERF_TYPE_HARDWARE, 1 } },
					   .stack_bytes = DEFAULT_STACK_BYTES };
		const char *text = caveats_of_trial(spec, choices[i], 100000);
		assert_contains(text, "Leave out the \"p\" modifiers to use the ordinary counters.");
		assert_contains(text, "Leave out the \"p\" modifiers for exact callers.");
		spec.events[0].precise = 0;
		text = caveats_of_trial(spec, choices[i], 100000);
		assert_true(!strstr(text, "IBS") && !strstr(text, "precise-stacks"));
	}
}

TEST(pinning_to_one_kind_of_core_and_leaving_out_the_p_end_those_warnings)
{
	struct backend backend = { &(struct backend_ops){ BACKEND_PERF, attach_multiplexed } };
	struct attachment attachment = { .backend = &backend };
	test_write("bus/event_source/devices/ibs_op/type", "11\n");
	plan_cycles(&attachment.plan, 0, DEFAULT_STACK_BYTES);
	attach_self(&attachment);
	const char *text = caveats_text_for(&attachment, (uint64_t[]){ 0, 4 });
	assert_contains(text, "took turns");
	assert_null(strstr(text, "taskset"));
	assert_null(strstr(text, "modifiers"));
	detach_self(&attachment);
}

TEST(a_raw_event_on_a_hybrid_cpu_is_said_to_see_one_kind_of_core_and_not_to_take_turns)
{
	struct failure failure;
	struct backend backend = { &(struct backend_ops){ BACKEND_PERF, attach_multiplexed } };
	struct attachment attachment = { .backend = &backend };
	counted_cycles = 1;
	assert_int_equal(
		make_plan(&attachment.plan, &(struct event_spec){ PERF_TYPE_RAW, .config = 0x1c2 }, 100000, &failure),
		0);
	attach_self(&attachment);
	const char *text = caveats_text(&attachment);
	assert_contains(text, "Column 1 counts on cpu_core, but not on every kind.");
	assert_null(strstr(text, "taskset"));
	assert_null(strstr(text, "took turns"));
	detach_self(&attachment);
}

TEST(a_thread_with_two_events_counts_once_and_its_id_can_be_used_again)
{
	struct duplicates duplicates = { 0 };
	int kept = 0;
	for (unsigned i = 0; i < 200; i++)
		kept += !duplicates_should_drop(&duplicates, &(struct sample){ .tid = 7, .round = i % 2 });
	assert_int_equal(kept, 100);
	for (unsigned i = 0; i < 100; i++)
		kept += !duplicates_should_drop(&duplicates, &(struct sample){ .tid = 7, .round = 2 });
	assert_in_range(kept, 200 - 2 * MAX_ATTACH_ROUNDS, 200);
	map_clear(&duplicates.kept);
}

static bool is_first_thread(const void *context, pid_t tid)
{
	return tid == 1;
}

TEST(ended_threads_leave_the_table_of_duplicates_and_a_live_one_keeps_its_round)
{
	struct duplicates duplicates = { 0 };
	for (pid_t tid = 1; tid < 10000; tid++) {
		assert_false(duplicates_should_drop(&duplicates, &(struct sample){ .tid = tid }));
		duplicates_sweep(&duplicates, is_first_thread, NULL);
		assert_in_range(duplicates.kept.count, 1, 2);
	}
	assert_true(duplicates_should_drop(&duplicates, &(struct sample){ .tid = 1, .round = 1 }));
	map_clear(&duplicates.kept);
}

static Hotasm__EventSpec parse_event(const char *name)
{
	struct failure failure = { "" };
	Hotasm__EventSpec event = HOTASM__EVENT_SPEC__INIT;
	event_names_parse(name, test_directory(), &event, &failure);
	assert_string_equal(failure.message, "");
	return event;
}

TEST(perf_spellings_give_perf_numbers)
{
	test_write("cpu/type", "4\n");
	test_write("cpu/format/event", "config:0-7,32-35\n");
	test_write("cpu/format/umask", "config:8-15\n");
	test_write("cpu/events/mem-loads", "event=0xcd,umask=0x1\n");
	Hotasm__EventSpec event = parse_event("Cycles:upp");
	assert_true(event.type == PERF_TYPE_HARDWARE && event.config == 0 && event.precise == 2 &&
		    event.exclude_kernel && !event.exclude_user);
	event = parse_event("LLC-store-misses");
	assert_true(event.type == PERF_TYPE_HW_CACHE && event.config == 0x10102);
	assert_int_equal(parse_event("r01c2").config, 0x1c2);
	event = parse_event("cpu/event=0x1c2,umask=3/k");
	assert_true(event.config == 0x1000003c2 && event.exclude_user);
	assert_int_equal(parse_event("mem-loads").config, 0x1cd);

	struct cursor list = cursor_of_text("cpu/a=1,b=2/u, cs"), first, second;
	assert_true(event_names_next(&list, &first) && event_names_next(&list, &second) &&
		    !event_names_next(&list, &second));
	assert_true(first.left == strlen("cpu/a=1,b=2/u") && second.left == strlen("cs"));
}

TEST(a_hybrid_cpu_s_event_names_are_found_under_each_core_pmu)
{
	test_write("cpu_core/type", "4\n");
	test_write("cpu_core/events/mem-loads", "config=0x1cd\n");
	test_write("cpu_atom/type", "10\n");
	test_write("cpu_atom/events/mem-loads", "config=0x5d0\n");
	test_write("cpu_atom/events/topdown-fe-bound", "config=0x71\n");
	Hotasm__EventSpec event = parse_event("mem-loads");
	assert_true(event.type == PERF_TYPE_RAW && event.config == 0x1cd);
	event = parse_event("topdown-fe-bound");
	assert_true(event.type == ATOM_PMU && event.config == 0x71);
}

TEST_ON(EM_X86_64, a_cpu_s_own_event_names_come_from_libpfm)
{
	assert_int_equal(setenv("LIBPFM_FORCE_PMU", "skl", 1), 0);
	Hotasm__EventSpec event = parse_event("MEM_LOAD_RETIRED.L1_MISS");
	assert_true(event.type == PERF_TYPE_RAW && (event.config & 0xffff) == 0x8d1);
}

static void *trim_own_stack(void *result)
{
	uint64_t start = (uintptr_t)__builtin_frame_address(0), block = (uintptr_t)pthread_self();
	_cleanup_vec_ byte_vec copy = { 0 };
	vec_at(&copy, block - start + 512);
	struct iovec ours = { copy.items, copy.count }, theirs = { (void *)start, copy.count };
	struct sample sample = { .registers.values[REGISTER_SP] = start };
	sample.stack = cursor_of(copy.items, (size_t)syscall(SYS_process_vm_readv, getpid(), &ours, 1, &theirs, 1, 0));
	*(bool *)result = stack_copy_trim(&sample) && sample.stack.left == block - start && !stack_copy_trim(&sample);
	return NULL;
}

TEST(a_copy_of_a_thread_s_stack_is_cut_at_its_control_block)
{
	pthread_t thread;
	bool is_cut = false;
	assert_true(pthread_create(&thread, NULL, trim_own_stack, &is_cut) == 0 && pthread_join(thread, NULL) == 0);
	assert_true(is_cut);
}
