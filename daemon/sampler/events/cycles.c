#include "daemon/sampler/events/cycles.h"

#include "common/os/clock.h"
#include "daemon/sampler/events/cpu/pmu.h"

#define CLOCK_MEASURE_NS (200 * NS_PER_US)
#define MIN_MEASURED_CLOCK_HZ 500000000ULL /* a lower result means that the counter was multiplexed */
#define FALLBACK_CLOCK_HZ 3000000000ULL

static struct perf_event_attr user_cycles(void)
{
	struct perf_event_attr attr = perf_host_dummy();
	attr.type = PERF_TYPE_HARDWARE;
	attr.config = PERF_COUNT_HW_CPU_CYCLES;
	attr.disabled = attr.exclude_hv = 0;
	return attr;
}

bool cycles_are_counted(const struct event_plan *plan)
{
	for (size_t i = 0; i < MAX(plan->core_type_count, 1); i++) {
		struct perf_event_attr attr = user_cycles();
		if (plan->core_type_count > 1)
			pmu_bind_to_core_type(plan->host, &plan->core_types[i], &attr);
		_cleanup_close_ int fd = plan->host->open(&attr, 0, -1);
		uint64_t count = 0;
		if (fd >= 0 && read(fd, &count, sizeof(count)) == sizeof(count) && count > 0)
			return true;
	}
	return false;
}

/* Counts this thread's cycles for a moment. Returns 0 if they cannot be counted. */
static uint64_t measure_clock_hz(const struct event_plan *plan)
{
	struct perf_event_attr attr = user_cycles();
	_cleanup_close_ int fd = plan->host->open(&attr, 0, -1);
	if (fd < 0)
		return 0;
	uint64_t start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID), spent_ns = 0, cycles = 0;
	while (spent_ns < CLOCK_MEASURE_NS) {
		/* Spin in user mode, which alone is counted, so that the system call that reads the clock is a small
		 * part of the time. */
		for (int i = 0; i < 100000; i++)
			__asm__ volatile("");
		spent_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
	}
	return read(fd, &cycles, sizeof(cycles)) == sizeof(cycles) ? cycles * NS_PER_S / spent_ns : 0;
}

uint64_t cycles_per_second(const struct event_plan *plan)
{
	uint64_t clock_hz = perf_host_max_clock_hz(plan->host, &plan->cpus);
	if (clock_hz > 0)
		return clock_hz;
	clock_hz = measure_clock_hz(plan);
	return clock_hz >= MIN_MEASURED_CLOCK_HZ ? clock_hz : FALLBACK_CLOCK_HZ;
}
