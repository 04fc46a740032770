/* pmu.h for aarch64's PMUv3. The kernel's side is in drivers/perf/arm_pmu.c and arm_pmuv3.c. */

#include "daemon/sampler/events/cpu/pmu.h"

/* Arm's common event numbers, for the generic events that the kernel maps to them on every core. */
static const uint16_t common_events[] = {
	[PERF_COUNT_HW_CPU_CYCLES] = 0x11,
	[PERF_COUNT_HW_INSTRUCTIONS] = 0x08,
	[PERF_COUNT_HW_CACHE_REFERENCES] = 0x04,
	[PERF_COUNT_HW_CACHE_MISSES] = 0x03,
	[PERF_COUNT_HW_BRANCH_MISSES] = 0x10,
	[PERF_COUNT_HW_BUS_CYCLES] = 0x1d,
	[PERF_COUNT_HW_STALLED_CYCLES_FRONTEND] = 0x23,
	[PERF_COUNT_HW_STALLED_CYCLES_BACKEND] = 0x24,
};

/* A config is only an event's number: the kernel itself sets the bit that would count a sibling thread. */
int pmu_check_raw_config(uint64_t config, struct failure *failure)
{
	return 0;
}

/* Before Linux 6.6, the driver refuses a generic event that names a PMU. */
void pmu_bind_to_core_type(const struct perf_host *host, const struct core_type *core_type,
			   struct perf_event_attr *attr)
{
	uint64_t generic = attr->config;
	attr->config |= (uint64_t)core_type->pmu_type << PERF_PMU_TYPE_SHIFT;
	bool is_common =
		attr->type == PERF_TYPE_HARDWARE && generic < ARRAY_SIZE(common_events) && common_events[generic];
	if (is_common && perf_host_try_open(host, attr) < 0) {
		attr->type = core_type->pmu_type;
		attr->config = common_events[generic];
	}
}

/* The Statistical Profiling Extension is such a PMU, but no generic event is ever given to it. */
bool pmu_is_precise_separate(const struct perf_host *host)
{
	return false;
}

void pmu_warn_of_separate_precise(struct send_queue *queue)
{
}

/* The driver accepts any precise_ip, and every sample still comes from an ordinary interrupt. */
int pmu_choose_precise(const struct perf_host *host, unsigned least, bool prefers_precise, struct perf_event_attr *attr)
{
	return least > 0 ? -EOPNOTSUPP : perf_host_try_open(host, attr);
}
