#include "daemon/sampler/events/event_plan.h"

#include <fcntl.h>

#include "common/os/io.h"

static int check_permission(struct event_plan *plan, struct failure *failure)
{
	struct perf_event_attr attr = perf_host_dummy();
	attr.exclude_kernel = 0;
	int r = perf_host_try_open(plan->host, &attr);
	if (r == -EACCES || r == -EPERM) {
		plan->is_user_only = true;
		attr.exclude_kernel = 1;
		r = perf_host_try_open(plan->host, &attr);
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

/* The access check depends on remove_on_exec (Linux 5.13), the newest perf feature that a trial cannot do without. It
 * is probed and not inferred from the version, since RHEL's kernels have features backported from far later ones. */
static int check_kernel(const struct event_plan *plan, struct failure *failure)
{
	struct perf_event_attr attr = perf_host_dummy();
	attr.remove_on_exec = 1;
	if (perf_host_try_open(plan->host, &attr) != -EINVAL)
		return 0;
	return fail(
		failure, -EOPNOTSUPP,
		"this kernel, Linux %u.%u, is too old: its perf events lack remove_on_exec. Boot Linux 5.15 or later",
		plan->kernel.major, plan->kernel.minor);
}

int event_plan_init(struct event_plan *plan, const struct perf_host *host, const struct trial_spec *spec,
		    uint64_t kernel_max_hz, struct failure *failure)
{
	*plan = (struct event_plan){ .host = host,
				     .kernel = kernel_version_running(),
				     .event_count = MAX(spec->event_count, 1),
				     .throttle = { kernel_max_hz, perf_host_tick_ns() },
				     .stack_bytes = spec->stack_bytes,
				     .is_system_wide = spec->is_system_wide,
				     .refused_event = -1,
				     .refused_counted_event = -1 };
	plan->kernel_max_hz = throttle_safe_hz(plan->throttle);
	int r = perf_host_read_cpus(host, "devices/system/cpu/online", &plan->cpus);
	if (r < 0)
		return fail(failure, r, "cannot list the online CPUs: %s. Is %s mounted?", strerror(-r), host->sysfs);
	plan->core_type_count = perf_host_core_types(host, plan->core_types);
	r = check_permission(plan, failure);
	if (r < 0)
		return r;
	return check_kernel(plan, failure);
}

void event_plan_clear(struct event_plan *plan)
{
	for (size_t i = 0; i < plan->core_type_count; i++)
		vec_free(&plan->core_types[i].cpus);
	vec_free(&plan->cpus);
	vec_free(&plan->counters);
	vec_free(&plan->counted);
}

size_t event_plan_ring_bytes(const struct event_plan *plan)
{
	enum {
		SAMPLE_BYTES = 48
	};
	size_t samples_a_second =
		(size_t)(plan->frequency_hz ? plan->frequency_hz : DEFAULT_MAX_FREQUENCY_HZ) * plan->event_count;
	/* A collector that uses only some samples can wait for the next one, so a loss costs it little. */
	if (!plan->traits.counts_every_sample)
		return 8 * (size_t)plan->stack_bytes;
	/* Room for a second of samples without stacks, or for a twentieth of a second with stacks of the full size. */
	return samples_a_second * (SAMPLE_BYTES + plan->stack_bytes / 20);
}

bool event_plan_misses_core_types(const struct event_plan *plan, const counter_vec *counters, unsigned event)
{
	size_t covered = 0;
	vec_foreach(counter, counters)
		covered += counter->event == event && counter->core_type;
	return covered > 0 && covered < plan->core_type_count;
}

/* For a precise event, the kernel puts the sampled instruction's address among the registers of the later interrupt,
 * or gives that instruction's registers with the interrupt's stack. Unwinding either gives wrong callers. */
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
