#include "daemon/sampler/events/counters.h"

#include "daemon/sampler/events/cpu/pmu.h"
#include "daemon/sampler/events/cycles.h"

bool event_spec_is_clock(const struct event_spec *wanted)
{
	return wanted->type == PERF_TYPE_SOFTWARE &&
	       (wanted->config == PERF_COUNT_SW_CPU_CLOCK || wanted->config == PERF_COUNT_SW_TASK_CLOCK);
}

static bool is_cycles(const struct event_spec *wanted)
{
	return wanted->type == PERF_TYPE_HARDWARE && wanted->config == PERF_COUNT_HW_CPU_CYCLES;
}

static bool is_generic(const struct event_spec *wanted)
{
	return wanted->type == PERF_TYPE_HARDWARE || wanted->type == PERF_TYPE_HW_CACHE;
}

static const struct core_type *find_core_type(const struct event_plan *plan, uint32_t pmu_type)
{
	for (size_t i = 0; i < plan->core_type_count; i++)
		if (plan->core_types[i].pmu_type == pmu_type)
			return &plan->core_types[i];
	return NULL;
}

static int check_event(const struct event_plan *plan, const struct event_spec *wanted, struct failure *failure)
{
	bool is_core = wanted->type == PERF_TYPE_RAW || find_core_type(plan, wanted->type);
	bool is_software = wanted->type == PERF_TYPE_SOFTWARE && wanted->config < PERF_COUNT_SW_MAX &&
			   wanted->config != PERF_COUNT_SW_DUMMY && wanted->config != PERF_COUNT_SW_BPF_OUTPUT;
	if (!is_core && ((!is_software && !is_generic(wanted)) || wanted->config > UINT32_MAX || wanted->config1))
		return fail(failure, -EPERM, "only software, hardware, cache and core PMU events are allowed");
	int r = is_core ? pmu_check_raw_config(wanted->config, failure) : 0;
	if (r < 0)
		return r;
	if (wanted->precise > MAX_PRECISE || (wanted->exclude_user && wanted->exclude_kernel))
		return fail(failure, -EINVAL, "its modifiers cannot go together");
	return 0;
}

static struct perf_event_attr make_attr(const struct event_plan *plan, const struct trial_spec *spec,
					const struct event_spec *wanted)
{
	struct perf_event_attr attr = perf_host_dummy();
	attr.type = wanted->type;
	attr.config = wanted->config;
	attr.config1 = wanted->config1;
	attr.exclude_user = wanted->exclude_user;
	attr.exclude_kernel = wanted->exclude_kernel || plan->is_user_only ||
			      (spec->limits.kernel == KERNEL_OFF && !spec->is_caller_root);
	attr.exclude_guest = wanted->type != PERF_TYPE_SOFTWARE;
	attr.exclude_hv = 0;
	/* Most PMUs refuse this, so the recorder drops the idle task's samples too. */
	attr.exclude_idle = spec->is_system_wide && wanted->type == PERF_TYPE_SOFTWARE;
	return attr;
}

static size_t count_counters(const struct event_plan *plan, const struct event_spec *wanted)
{
	return is_generic(wanted) ? MAX(plan->core_type_count, 1) : 1;
}

/* One of an event's count_counters(), with no period yet. */
static struct counter make_counter(const struct event_plan *plan, const struct trial_spec *spec, unsigned event,
				   const struct event_spec *wanted, size_t which)
{
	struct counter counter = { make_attr(plan, spec, wanted), event, find_core_type(plan, wanted->type) };
	if (count_counters(plan, wanted) > 1) {
		counter.core_type = &plan->core_types[which];
		pmu_bind_to_core_type(plan->host, counter.core_type, &counter.attr);
	}
	return counter;
}

/* Unless the caller asks for it, precision is not used where it would mislead: with stacks, since a precise address is
 * from an earlier moment than the stack, and where a separate PMU would sample something else. */
static int choose_precise(const struct event_plan *plan, const struct event_spec *wanted, struct perf_event_attr *attr)
{
	if (wanted->type == PERF_TYPE_SOFTWARE)
		return perf_host_try_open(plan->host, attr);
	bool prefers_precise = plan->stack_bytes == 0 && !plan->has_separate_precise_pmu;
	return pmu_choose_precise(plan->host, wanted->precise, prefers_precise, attr);
}

/* The kernel's frequency mode starts each thread at a tiny period and steers by wall time, which skews the shares of
 * threads that are short-lived or often asleep. So whatever has a known rate gets a fixed period. */
static struct planned_event plan_event(struct event_plan *plan, const struct event_spec *wanted)
{
	struct planned_event event = { .is_time = event_spec_is_clock(wanted), .period = plan->period };
	event.is_hardware = wanted->type != PERF_TYPE_SOFTWARE;
	event.precise = event.is_hardware ? MAX_PRECISE : 0;
	if (is_cycles(wanted) && plan->clock_hz == 0)
		plan->clock_hz = cycles_per_second(plan);

	uint64_t units_per_second = 0;
	if (event.is_time)
		units_per_second = NS_PER_S;
	else if (is_cycles(wanted))
		units_per_second = plan->clock_hz;
	if (units_per_second > 0)
		event.ns_per_unit = (double)NS_PER_S / (double)units_per_second;
	if (event.period == 0)
		event.period = units_per_second / plan->frequency_hz;
	event.can_be_paced = event.period == 0 && !event.is_hardware;
	return event;
}

static int add_event(struct event_plan *plan, const struct trial_spec *spec, unsigned index,
		     const struct event_spec *wanted)
{
	struct planned_event *event = &plan->events[index];
	*event = plan_event(plan, wanted);

	size_t before = plan->counters.count;
	int r = 0;
	for (size_t i = 0; i < count_counters(plan, wanted); i++) {
		struct counter counter = make_counter(plan, spec, index, wanted, i);
		counter.attr.freq = event->period == 0;
		counter.attr.sample_period = counter.attr.freq ? plan->frequency_hz : event->period;
		r = choose_precise(plan, wanted, &counter.attr);
		if (r < 0)
			continue;
		event->precise = MIN(event->precise, (uint32_t)counter.attr.precise_ip);
		vec_add(&plan->counters, counter);
	}
	return plan->counters.count > before ? 0 : r;
}

static int refuse_event(const struct event_spec *wanted, int error, bool has_pmu, struct failure *failure)
{
	if (wanted->type != PERF_TYPE_SOFTWARE && !has_pmu)
		return fail(failure, error,
			    "it does not count here: this machine has no hardware counters, as is usual in a virtual "
			    "machine. Use cpu-clock");
	if (wanted->precise > 0)
		return fail(failure, error, "this CPU cannot sample it that precisely. Leave out the \"p\" modifiers");
	return fail(failure, error, "this machine cannot sample it (%s). Choose another event", strerror(-error));
}

int counters_add_cpu_clock(struct event_plan *plan, const struct trial_spec *spec, struct failure *failure)
{
	static const struct event_spec cpu_clock = { .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_CPU_CLOCK };
	int r = add_event(plan, spec, 0, &cpu_clock);
	if (r < 0)
		return fail(failure, r, "cannot open the cpu-clock event: %s", strerror(-r));
	return 0;
}

static int add_default(struct event_plan *plan, const struct trial_spec *spec, bool has_pmu, struct failure *failure)
{
	static const struct event_spec cycles = { .type = PERF_TYPE_HARDWARE, .config = PERF_COUNT_HW_CPU_CYCLES };
	if (has_pmu)
		plan->default_is_cycles = add_event(plan, spec, 0, &cycles) == 0;
	if (plan->default_is_cycles)
		return 0;
	return counters_add_cpu_clock(plan, spec, failure);
}

int counters_add_requested(struct event_plan *plan, const struct trial_spec *spec, struct failure *failure)
{
	bool has_pmu = cycles_are_counted(plan);
	plan->has_separate_precise_pmu = has_pmu && pmu_is_precise_separate(plan->host);
	if (spec->event_count == 0)
		return add_default(plan, spec, has_pmu, failure);

	for (unsigned i = 0; i < spec->event_count; i++) {
		const struct event_spec *wanted = &spec->events[i];
		plan->refused_event = (int)i;
		int r = check_event(plan, wanted, failure);
		if (r < 0)
			return r;
		if (wanted->type != PERF_TYPE_SOFTWARE && !has_pmu)
			return refuse_event(wanted, -ENODEV, has_pmu, failure);
		r = add_event(plan, spec, i, wanted);
		if (r < 0)
			return refuse_event(wanted, r, has_pmu, failure);
	}
	plan->refused_event = -1;
	return 0;
}

/* The scheduler's events happen in kernel mode, so a count of user mode is always 0. */
static bool is_of_scheduler(const struct event_spec *wanted)
{
	return wanted->type == PERF_TYPE_SOFTWARE &&
	       (wanted->config == PERF_COUNT_SW_CONTEXT_SWITCHES || wanted->config == PERF_COUNT_SW_CPU_MIGRATIONS ||
		wanted->config == PERF_COUNT_SW_CGROUP_SWITCHES);
}

/* Refuses an event that would count nothing in the modes that are left to it. */
static int check_counted_modes(const struct event_plan *plan, const struct trial_spec *spec,
			       const struct event_spec *wanted, struct failure *failure)
{
	bool needs_kernel = wanted->exclude_user || is_of_scheduler(wanted);
	if (!needs_kernel || !make_attr(plan, spec, wanted).exclude_kernel)
		return 0;
	if (wanted->exclude_kernel)
		return fail(failure, -EINVAL, "it happens only in kernel mode. Leave out the \"u\" modifier");
	if (plan->is_user_only)
		return fail(failure, -EPERM,
			    "it counts only in kernel mode, which a daemon that is not root may not see here. Leave it "
			    "out, or start hotasmd as root");
	return fail(failure, -EPERM,
		    "it counts only in kernel mode, and hotasmd.conf has \"kernel = off\". Leave it out");
}

static int add_counted(struct event_plan *plan, const struct trial_spec *spec, unsigned index, struct failure *failure)
{
	const struct event_spec *wanted = &spec->counted_events[index];
	int r = check_event(plan, wanted, failure);
	if (r == 0)
		r = check_counted_modes(plan, spec, wanted, failure);
	if (r < 0)
		return r;
	if (wanted->type != PERF_TYPE_SOFTWARE && !cycles_are_counted(plan))
		return fail(failure, -ENODEV,
			    "this machine has no hardware counters, as is usual in a virtual machine. Count software "
			    "events, such as task-clock and page-faults");

	size_t before = plan->counted.count;
	for (size_t i = 0; i < count_counters(plan, wanted); i++) {
		struct counter counter = make_counter(plan, spec, index, wanted, i);
		r = perf_host_try_open(plan->host, &counter.attr);
		/* Some PMUs cannot tell a guest from its host, and refuse exclude_guest. */
		if (r == -EINVAL) {
			counter.attr.exclude_guest = 0;
			r = perf_host_try_open(plan->host, &counter.attr);
		}
		if (r == 0)
			vec_add(&plan->counted, counter);
	}
	if (plan->counted.count == before)
		return fail(failure, r, "this machine does not have it (%s). Leave it out", strerror(-r));
	return 0;
}

int counters_add_counted(struct event_plan *plan, const struct trial_spec *spec, struct failure *failure)
{
	for (unsigned i = 0; i < spec->counted_event_count; i++) {
		int r = add_counted(plan, spec, i, failure);
		if (r < 0) {
			plan->refused_counted_event = (int)i;
			return r;
		}
	}
	return 0;
}
