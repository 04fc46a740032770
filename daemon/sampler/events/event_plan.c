#include "daemon/sampler/events/event_plan.h"

#include <fcntl.h>

#include "common/os/clock.h"
#include "common/os/io.h"

#define X86_ANY_THREAD (1ULL << 21)
#define MAX_PRECISE 3
#define DEFAULT_PRECISE 2 /* level 3 is tied to one counter on many Intel CPUs, so two events would take turns */
#define CLOCK_MEASURE_NS (200 * NS_PER_US)
#define MIN_MEASURED_CLOCK_HZ 1000000000ULL /* less means that the counter was not ours all the time */
#define FALLBACK_CLOCK_HZ 3000000000ULL

static bool is_clock(const struct event_spec *spec)
{
	return spec->type == PERF_TYPE_SOFTWARE &&
	       (spec->config == PERF_COUNT_SW_CPU_CLOCK || spec->config == PERF_COUNT_SW_TASK_CLOCK);
}

static bool is_cycles(const struct event_spec *spec)
{
	return spec->type == PERF_TYPE_HARDWARE && spec->config == PERF_COUNT_HW_CPU_CYCLES;
}

static bool is_generic(const struct event_spec *spec)
{
	return spec->type == PERF_TYPE_HARDWARE || spec->type == PERF_TYPE_HW_CACHE;
}

static const struct core_type *find_core_type(const struct event_plan *plan, uint32_t pmu_type)
{
	for (size_t i = 0; i < plan->core_type_count; i++)
		if (plan->core_types[i].pmu_type == pmu_type)
			return &plan->core_types[i];
	return NULL;
}

static int check_spec(const struct event_plan *plan, const struct event_spec *spec, struct failure *failure)
{
	bool is_core = spec->type == PERF_TYPE_RAW || find_core_type(plan, spec->type);
	bool is_software = spec->type == PERF_TYPE_SOFTWARE && spec->config < PERF_COUNT_SW_MAX &&
			   spec->config != PERF_COUNT_SW_DUMMY && spec->config != PERF_COUNT_SW_BPF_OUTPUT;
	if (!is_core && ((!is_software && !is_generic(spec)) || spec->config > UINT32_MAX || spec->config1))
		return fail(failure, -EPERM, "only software, hardware, cache and core PMU events can be sampled");
	if (is_core && spec->config & X86_ANY_THREAD)
		return fail(failure, -EPERM, "it would count other users' work on the same core. Leave out AnyThread");
	if (spec->precise > MAX_PRECISE || (spec->exclude_user && spec->exclude_kernel))
		return fail(failure, -EINVAL, "its modifiers cannot go together");
	return 0;
}

static void choose_rate(struct event_plan *plan, const struct trial_spec *order, struct send_queue *queue)
{
	uint64_t own_max_hz = MAX(order->limits.frequency_hz / plan->event_count, 1);
	uint64_t max_hz = MIN(own_max_hz, plan->kernel_max_hz);
	assert(max_hz > 0);
	const char *limit =
		plan->kernel_max_hz < own_max_hz
			? "kernel.perf_event_max_sample_rate, which hotasm stays under so as not to be throttled"
			: "\"frequency\" in hotasmd.conf, shared by a trial's events";
	if (order->period == 0) {
		uint64_t wanted_hz = order->frequency_hz ? order->frequency_hz : DEFAULT_FREQUENCY_HZ;
		plan->frequency_hz = (uint32_t)MIN(wanted_hz, max_hz);
		if (wanted_hz > max_hz && wanted_hz != UINT32_MAX)
			send_queue_warn(queue, "frequency-clamped",
					"%" PRIu64 " Hz is above the limit, so the trial ran at %" PRIu64
					" Hz. An administrator can raise the limit: %s.",
					wanted_hz, max_hz, limit);
		return;
	}

	plan->period = MIN(order->period, INT64_MAX);
	for (unsigned i = 0; i < plan->event_count; i++) {
		const struct event_spec *spec = &order->events[i];
		if (order->event_count == 0 || is_clock(spec))
			plan->period = MAX(plan->period, NS_PER_S / max_hz);
		else if (spec->type != PERF_TYPE_SOFTWARE)
			plan->period = MAX(plan->period, MIN_HARDWARE_PERIOD);
	}
	if (plan->period > order->period)
		send_queue_warn(queue, "frequency-clamped",
				"A period of %" PRIu64
				" would sample faster than allowed, so the trial ran with %" PRIu64
				". The limit for clocks is %s.",
				order->period, plan->period, limit);
}

/* The clock runs faster than the ticks, so that a running thread's sample is near the tick that it stands for. */
static void choose_wall_rate(struct event_plan *plan, const struct trial_spec *order, struct send_queue *queue)
{
	enum {
		SAMPLES_PER_TICK = 4,
		SNAPSHOT_HZ = 5000
	};
	uint32_t wanted_hz = order->frequency_hz ? order->frequency_hz : DEFAULT_WALL_HZ;
	uint64_t max_hz = MIN(order->limits.frequency_hz, plan->kernel_max_hz);
	plan->wall_hz = (uint32_t)MIN(MIN(wanted_hz, MAX_WALL_HZ), max_hz);
	plan->frequency_hz = (uint32_t)MIN(
		order->is_snapshot ? SNAPSHOT_HZ : SAMPLES_PER_TICK * MAX(plan->wall_hz, DEFAULT_WALL_HZ), max_hz);
	if (wanted_hz > plan->wall_hz && wanted_hz != UINT32_MAX)
		send_queue_warn(queue, "frequency-clamped",
				"%u Hz is above the limit for the wall event, so the trial ran at %u Hz.", wanted_hz,
				plan->wall_hz);
}

static struct perf_event_attr make_attr(const struct event_plan *plan, const struct trial_spec *order,
					const struct event_spec *spec, uint64_t period)
{
	struct perf_event_attr attr = perf_host_dummy();
	attr.type = spec->type;
	attr.config = spec->config;
	attr.config1 = spec->config1;
	attr.exclude_user = spec->exclude_user;
	attr.exclude_kernel = spec->exclude_kernel || plan->is_user_only ||
			      (order->limits.kernel == KERNEL_OFF && !order->is_caller_root);
	attr.exclude_guest = spec->type != PERF_TYPE_SOFTWARE;
	attr.exclude_hv = 0;
	attr.freq = period == 0;
	attr.sample_period = attr.freq ? plan->frequency_hz : period;
	return attr;
}

static int try_open(const struct event_plan *plan, const struct perf_event_attr *attr)
{
	_cleanup_close_ int fd = plan->host->open(attr, 0, -1);
	return fd < 0 ? fd : 0;
}

static int try_precise(const struct event_plan *plan, unsigned level, struct perf_event_attr *attr)
{
	attr->precise_ip = level & MAX_PRECISE;
	attr->exclude_guest = 1;
	int r = try_open(plan, attr);
	/* AMD's precise events cannot filter. */
	if (r == -EINVAL) {
		attr->exclude_guest = 0;
		r = try_open(plan, attr);
	}
	return r;
}

/* Unless it is asked for, precision is not used where it would mislead. A precise address is from an earlier moment
 * than the stack. On AMD, precise cycles are IBS, which samples micro-ops, and only on some kernels and for root. */
static unsigned preferred_precise(const struct event_plan *plan, const struct event_spec *spec)
{
	if (spec->precise == 0 && (plan->stack_bytes || plan->has_ibs))
		return 0;
	return MAX(spec->precise, DEFAULT_PRECISE);
}

/* Leaves attr at the preferred level if that opens, else at a lower one that will do, else at a higher one. */
static int choose_precise(const struct event_plan *plan, const struct event_spec *spec, struct perf_event_attr *attr)
{
	if (spec->type == PERF_TYPE_SOFTWARE)
		return try_open(plan, attr);
	unsigned preferred = preferred_precise(plan, spec);
	int r = try_precise(plan, preferred, attr);
	for (unsigned level = preferred; r < 0 && level-- > spec->precise;)
		r = try_precise(plan, level, attr);
	for (unsigned level = preferred + 1; r < 0 && level <= MAX_PRECISE; level++)
		if (try_precise(plan, level, attr) == 0)
			return 0;
	return r;
}

/* Counts this thread's cycles for a moment. Returns 0 if they cannot be counted. */
static uint64_t measure_clock_hz(const struct event_plan *plan)
{
	struct perf_event_attr attr = perf_host_dummy();
	attr.type = PERF_TYPE_HARDWARE;
	attr.config = PERF_COUNT_HW_CPU_CYCLES;
	attr.disabled = attr.exclude_hv = 0;
	_cleanup_close_ int fd = plan->host->open(&attr, 0, -1);
	if (fd < 0)
		return 0;
	uint64_t start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID), spent_ns = 0, cycles = 0;
	while (spent_ns < CLOCK_MEASURE_NS) {
		/* Reading the clock is a system call, and only user mode is counted. */
		for (int i = 0; i < 100000; i++)
			__asm__ volatile("");
		spent_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
	}
	return read(fd, &cycles, sizeof(cycles)) == sizeof(cycles) ? cycles * NS_PER_S / spent_ns : 0;
}

/* The highest rate is taken, so that no CPU samples faster than the frequency and its limits allow. */
static uint64_t find_clock_hz(const struct event_plan *plan)
{
	uint64_t clock_hz = perf_host_max_clock_hz(plan->host, &plan->cpus);
	if (clock_hz > 0)
		return clock_hz;
	clock_hz = measure_clock_hz(plan);
	return clock_hz >= MIN_MEASURED_CLOCK_HZ ? clock_hz : FALLBACK_CLOCK_HZ;
}

/* The kernel's frequency mode starts each thread at a tiny period and steers by wall time, which skews the shares of
 * threads that are short-lived or often asleep. So whatever has a known rate gets a fixed period. */
static struct planned_event plan_event(struct event_plan *plan, const struct event_spec *spec)
{
	struct planned_event event = { .is_time = is_clock(spec), .period = plan->period };
	event.is_hardware = spec->type != PERF_TYPE_SOFTWARE;
	event.precise = event.is_hardware ? MAX_PRECISE : 0;
	if (is_cycles(spec) && plan->clock_hz == 0)
		plan->clock_hz = find_clock_hz(plan);

	uint64_t units_per_second = 0;
	if (event.is_time)
		units_per_second = NS_PER_S;
	else if (is_cycles(spec))
		units_per_second = plan->clock_hz;
	if (units_per_second > 0)
		event.ns_per_unit = (double)NS_PER_S / (double)units_per_second;
	if (event.period == 0)
		event.period = units_per_second / plan->frequency_hz;
	event.can_be_paced = event.period == 0 && !event.is_hardware;
	return event;
}

static int add_event(struct event_plan *plan, const struct trial_spec *order, unsigned index,
		     const struct event_spec *spec)
{
	struct planned_event *event = &plan->events[index];
	*event = plan_event(plan, spec);

	bool is_per_core_type = is_generic(spec) && plan->core_type_count > 1;
	size_t before = plan->counters.count;
	int r = 0;
	for (size_t i = 0; i < (is_per_core_type ? plan->core_type_count : 1); i++) {
		struct counter counter = { make_attr(plan, order, spec, event->period), index,
					   find_core_type(plan, spec->type) };
		if (is_per_core_type) {
			counter.core_type = &plan->core_types[i];
			counter.attr.config |= (uint64_t)counter.core_type->pmu_type << PERF_PMU_TYPE_SHIFT;
		}
		r = choose_precise(plan, spec, &counter.attr);
		if (r < 0)
			continue;
		event->precise = MIN(event->precise, (uint32_t)counter.attr.precise_ip);
		vec_add(&plan->counters, counter);
	}
	return plan->counters.count > before ? 0 : r;
}

/* Some virtual machines open the event and then count nothing. */
static bool cycles_count(const struct event_plan *plan)
{
	struct perf_event_attr attr = perf_host_dummy();
	attr.type = PERF_TYPE_HARDWARE;
	attr.disabled = attr.exclude_hv = 0;
	for (size_t i = 0; i < MAX(plan->core_type_count, 1); i++) {
		attr.config = PERF_COUNT_HW_CPU_CYCLES;
		if (plan->core_type_count > 1)
			attr.config |= (uint64_t)plan->core_types[i].pmu_type << PERF_PMU_TYPE_SHIFT;
		_cleanup_close_ int fd = plan->host->open(&attr, 0, -1);
		uint64_t count = 0;
		if (fd >= 0 && read(fd, &count, sizeof(count)) == sizeof(count) && count > 0)
			return true;
	}
	return false;
}

static int check_permission(struct event_plan *plan, struct failure *failure)
{
	struct perf_event_attr attr = perf_host_dummy();
	attr.exclude_kernel = 0;
	int r = try_open(plan, &attr);
	if (r == -EACCES || r == -EPERM) {
		plan->is_user_only = true;
		attr.exclude_kernel = 1;
		r = try_open(plan, &attr);
	}
	if (r == -EACCES || r == -EPERM)
		return fail(failure, r,
			    "the kernel lets this daemon open no perf event (kernel.perf_event_paranoid is %ld). Run "
			    "hotasmd "
			    "as root, or set that to 2; in a container, allow the perf_event_open system call",
			    io_read_number(AT_FDCWD, "/proc/sys/kernel/perf_event_paranoid", -1));
	if (r < 0)
		return fail(failure, r,
			    "cannot open a perf event: %s. hotasm needs Linux 5.15 or later with perf events",
			    strerror(-r));
	return 0;
}

/* The access check depends on remove_on_exec, which is the newest feature that a trial cannot do without. It is tried
 * rather than told from the version, since RHEL's kernels have features from far later versions than they name. */
static int check_kernel(const struct event_plan *plan, struct failure *failure)
{
	struct perf_event_attr attr = perf_host_dummy();
	attr.remove_on_exec = 1;
	if (try_open(plan, &attr) != -EINVAL)
		return 0;
	return fail(
		failure, -EOPNOTSUPP,
		"this kernel, Linux %u.%u, is too old: its perf events lack remove_on_exec. Boot Linux 5.15 or later",
		plan->kernel.major, plan->kernel.minor);
}

static int refuse_event(const struct event_spec *spec, int error, bool has_pmu, struct failure *failure)
{
	if (spec->type != PERF_TYPE_SOFTWARE && !has_pmu)
		return fail(failure, error,
			    "it does not count here: this machine has no hardware counters, as is usual in a virtual "
			    "machine. Use cpu-clock");
	if (spec->precise > 0)
		return fail(failure, error, "this CPU cannot sample it that precisely. Leave out the \"p\" modifiers");
	return fail(failure, error, "this machine cannot sample it (%s). Choose another event", strerror(-error));
}

int event_plan_make(struct event_plan *plan, const struct perf_host *host, const struct trial_spec *order,
		    uint64_t kernel_max_hz, struct send_queue *queue, struct failure *failure)
{
	static const struct event_spec cycles = { .type = PERF_TYPE_HARDWARE, .config = PERF_COUNT_HW_CPU_CYCLES };
	static const struct event_spec cpu_clock = { .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_CPU_CLOCK };

	*plan = (struct event_plan){ .host = host,
				     .kernel = kernel_version_running(),
				     .event_count = MAX(order->event_count, 1),
				     .throttle = { kernel_max_hz, perf_host_tick_ns() },
				     .refused_event = -1 };
	plan->kernel_max_hz = throttle_safe_hz(plan->throttle);
	int r = perf_host_read_cpus(host, "devices/system/cpu/online", &plan->cpus);
	if (r < 0)
		return fail(failure, r, "cannot list the online CPUs: %s. Is %s mounted?", strerror(-r), host->sysfs);
	plan->core_type_count = perf_host_core_types(host, plan->core_types);
	r = check_permission(plan, failure);
	if (r == 0)
		r = check_kernel(plan, failure);
	if (r < 0)
		return r;
	plan->stack_bytes = order->stack_bytes;
	bool is_wall = order->events[0].is_wall, has_pmu = !is_wall && cycles_count(plan);
	plan->has_ibs = has_pmu && perf_host_has_ibs(host);
	(is_wall ? choose_wall_rate : choose_rate)(plan, order, queue);
	if (order->event_count == 0 || is_wall) {
		plan->default_is_cycles = has_pmu && add_event(plan, order, 0, &cycles) == 0;
		r = plan->default_is_cycles ? 0 : add_event(plan, order, 0, &cpu_clock);
		return r < 0 ? fail(failure, r, "cannot open the cpu-clock event: %s", strerror(-r)) : 0;
	}
	for (unsigned i = 0; i < order->event_count; i++) {
		const struct event_spec *spec = &order->events[i];
		plan->refused_event = (int)i;
		r = check_spec(plan, spec, failure);
		if (r < 0)
			return r;
		r = spec->type == PERF_TYPE_SOFTWARE || has_pmu ? add_event(plan, order, i, spec) : -ENODEV;
		if (r < 0)
			return refuse_event(spec, r, has_pmu, failure);
	}
	plan->refused_event = -1;
	return 0;
}

void event_plan_clear(struct event_plan *plan)
{
	for (size_t i = 0; i < plan->core_type_count; i++)
		vec_free(&plan->core_types[i].cpus);
	vec_free(&plan->cpus);
	vec_free(&plan->counters);
}

size_t event_plan_ring_bytes(const struct event_plan *plan)
{
	enum {
		SAMPLE_BYTES = 48
	};
	size_t samples_a_second =
		(size_t)(plan->frequency_hz ? plan->frequency_hz : DEFAULT_MAX_FREQUENCY_HZ) * plan->event_count;
	/* A second's worth; or, of the far larger samples with stacks, a twentieth, though few are that large. */
	if (plan->wall_hz)
		return 8 * (size_t)plan->stack_bytes;
	return samples_a_second * (SAMPLE_BYTES + plan->stack_bytes / 20);
}

/* For a precise event, PEBS and IBS put the sampled instruction's address among the registers of the later interrupt,
 * or give that instruction's registers with the interrupt's stack. Unwinding either gives wrong callers. */
bool counter_has_perf_stacks(const struct counter *counter)
{
	return counter->attr.precise_ip == 0;
}

bool counter_runs_on(const struct counter *counter, int cpu)
{
	if (!counter->core_type)
		return true;
	vec_foreach(own, &counter->core_type->cpus)
		if (*own == cpu)
			return true;
	return false;
}
