/* Hardware that the machine may lack, through a made-up sysfs and a made-up perf_event_open. */

#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "tests/unit/test.h"

#include "client/commands/event_names.h"
#include "daemon/sampler/bpf_backend.h"
#include "daemon/sampler/caveats.h"
#include "daemon/sampler/duplicates.h"
#include "daemon/sampler/stack_copy.h"

#define ATOM_PMU 10

static unsigned counted_cycles;

/* The large cores are precise to level 3, the small ones to level 1. An eventfd stands in for a counter. */
static int open_hybrid(const struct perf_event_attr *attr, pid_t tid, int cpu)
{
	if (attr->type == PERF_TYPE_HARDWARE && attr->config >> 32 == ATOM_PMU && attr->precise_ip > 1)
		return -EOPNOTSUPP;
	return eventfd(counted_cycles, EFD_CLOEXEC | EFD_NONBLOCK);
}

static int make_plan(struct event_plan *plan, const struct event_spec *spec, uint64_t kernel_max_hz,
		     struct failure *failure)
{
	static struct perf_host host = { .open = open_hybrid };
	static struct trial_order order;
	host.sysfs = test_directory();
	test_write("devices/system/cpu/online", "0-1,4-5\n");
	test_write("bus/event_source/devices/cpu_core/cpus", "0-1\n");
	test_write("bus/event_source/devices/cpu_core/type", "4\n");
	test_write("bus/event_source/devices/cpu_atom/cpus", "4-5\n");
	test_write("bus/event_source/devices/cpu_atom/type", "10\n");
	order = (struct trial_order){ .event_count = spec != NULL, .limits.frequency_hz = DEFAULT_MAX_FREQUENCY_HZ };
	if (spec)
		order.events[0] = *spec;
	struct outbox *outbox = outbox_new(MIB);
	int r = event_plan_make(plan, &host, &order, kernel_max_hz, outbox, failure);
	outbox_free(outbox);
	return r;
}

TEST(cycles_open_on_every_core_type_at_its_best_precision)
{
	struct failure failure;
	_cleanup_(event_plan_clear) struct event_plan plan;
	counted_cycles = 1;
	assert_int_equal(make_plan(&plan, NULL, 500, &failure), 0);
	assert_true(plan.default_is_cycles && plan.counters.count == 2 && plan.cpus.count == 4 &&
		    plan.frequency_hz == 500);
	const struct counter *atom = &plan.counters.items[0], *core = &plan.counters.items[1];
	assert_true(atom->attr.config >> 32 == ATOM_PMU && atom->attr.precise_ip == 1 && core->attr.precise_ip == 3);
	assert_true(counter_runs_on(atom, 5) && !counter_runs_on(atom, 1) && plan.events[0].precise == 1);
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
		{ .type = PERF_TYPE_RAW, .config = 0x20003c },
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

TEST(multiplexing_throttling_and_the_share_of_each_core_type_are_stated)
{
	static struct trial_order order;
	struct failure failure;
	struct backend backend = { &(struct backend_ops){ .attach = attach_multiplexed }, .throttled = 3 };
	struct attachment attachment = { .backend = &backend, .events = event_set_new(&order, &backend, NULL) };
	counted_cycles = 1;
	assert_int_equal(make_plan(&attachment.plan, NULL, 100000, &failure), 0);
	_cleanup_(targets_clear) target_vec targets = { 0 };
	struct target *self = vec_add(&targets, { getpid(), getpid(), -1, TASK_HANDLES_CLOSED, -1 });
	assert_int_equal(task_open_directory(getpid(), &self->handles), 0);
	assert_int_equal(event_set_attach_round(attachment.events, &targets, &failure), 1);

	int sockets[2];
	char text[4096] = "";
	struct outbox *outbox = outbox_new(MIB);
	caveats_report(&attachment, (uint64_t[]){ 1, 3 }, outbox);
	attachment.backend->throttled = 0;
	attachment.plan.frequency_hz = (uint32_t)perf_host_max_hz() + 1;
	caveats_report(&attachment, (uint64_t[]){ 1, 3 }, outbox);
	assert_true(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) == 0 && outbox_flush(outbox, sockets[0]) > 0);
	for (ssize_t i = read(sockets[1], text, sizeof(text) - 1); i-- > 0;)
		text[i] = text[i] ? text[i] : ' ';
	assert_contains(text, "Column 1 counted 50% of the time: multiply its counts by 2.00.");
	assert_contains(text, "25% on cpu_atom. Column 1: 75% on cpu_core.");
	assert_contains(text, "paused sampling 3 times");
	assert_contains(text, "the kernel lowered kernel.perf_event_max_sample_rate");
	outbox_free(outbox);
	event_set_free(attachment.events);
	event_plan_clear(&attachment.plan);
}

TEST(a_thread_with_two_events_counts_once_and_its_id_can_be_used_again)
{
	struct duplicates duplicates = { 0 };
	int kept = 0;
	for (unsigned i = 0; i < 200; i++)
		kept += !duplicates_is_one(&duplicates, &(struct sample){ .tid = 7, .round = i % 2 });
	assert_int_equal(kept, 100);
	for (unsigned i = 0; i < 100; i++)
		kept += !duplicates_is_one(&duplicates, &(struct sample){ .tid = 7, .round = 2 });
	assert_in_range(kept, 190, 200);
	map_clear(&duplicates.kept);
}

static Hotasm__EventSpec parse_event(const char *name)
{
	struct failure failure = { "" };
	Hotasm__EventSpec spec = HOTASM__EVENT_SPEC__INIT;
	event_names_parse(name, test_directory(), &spec, &failure);
	assert_string_equal(failure.message, "");
	return spec;
}

TEST(perf_spellings_give_perf_numbers)
{
	test_write("cpu/type", "4\n");
	test_write("cpu/format/event", "config:0-7,32-35\n");
	test_write("cpu/format/umask", "config:8-15\n");
	test_write("cpu/events/mem-loads", "event=0xcd,umask=0x1\n");
	Hotasm__EventSpec spec = parse_event("Cycles:upp");
	assert_true(spec.type == PERF_TYPE_HARDWARE && spec.config == 0 && spec.precise == 2 && spec.exclude_kernel &&
		    !spec.exclude_user);
	spec = parse_event("LLC-store-misses");
	assert_true(spec.type == PERF_TYPE_HW_CACHE && spec.config == 0x10102);
	assert_int_equal(parse_event("r01c2").config, 0x1c2);
	spec = parse_event("cpu/event=0x1c2,umask=3/k");
	assert_true(spec.config == 0x1000003c2 && spec.exclude_user);
	assert_int_equal(parse_event("mem-loads").config, 0x1cd);

	struct cursor list = cursor_of_text("cpu/a=1,b=2/u, cs"), first, second;
	assert_true(event_names_next(&list, &first) && event_names_next(&list, &second) &&
		    !event_names_next(&list, &second));
	assert_true(first.left == strlen("cpu/a=1,b=2/u") && second.left == strlen("cs"));
}

TEST(a_cpu_s_own_event_names_come_from_libpfm)
{
	assert_int_equal(setenv("LIBPFM_FORCE_PMU", "skl", 1), 0);
	Hotasm__EventSpec spec = parse_event("MEM_LOAD_RETIRED.L1_MISS");
	assert_true(spec.type == PERF_TYPE_RAW && (spec.config & 0xffff) == 0x8d1);
}

static void *trim_own_stack(void *result)
{
	uint64_t start = (uintptr_t)__builtin_frame_address(0), block = (uintptr_t)__builtin_thread_pointer();
	_cleanup_vec_ byte_vec copy = { 0 };
	vec_at(&copy, block - start + 64);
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
