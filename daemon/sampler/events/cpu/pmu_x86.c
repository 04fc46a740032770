/* pmu.h for x86: Intel's precise event-based sampling (PEBS) and AMD's Instruction-Based Sampling (IBS). The kernel's
 * side is in arch/x86/events/. */

#include "daemon/sampler/events/cpu/pmu.h"

#define ANY_THREAD (1ULL << 21) /* in an event select register: count for both hyperthreads of the core */
#define DEFAULT_PRECISE 2 /* level 3 is tied to one counter on many Intel CPUs, so two events would be multiplexed */

int pmu_check_raw_config(uint64_t config, struct failure *failure)
{
	if (config & ANY_THREAD)
		return fail(failure, -EPERM, "it would count other users' work on the same core. Leave out AnyThread");
	return 0;
}

void pmu_bind_to_core_type(const struct perf_host *host, const struct core_type *core_type,
			   struct perf_event_attr *attr)
{
	attr->config |= (uint64_t)core_type->pmu_type << PERF_PMU_TYPE_SHIFT;
}

/* On AMD, precise cycles are IBS, which samples micro-ops, and only on some kernels and for root. */
bool pmu_is_precise_separate(const struct perf_host *host)
{
	_cleanup_free_ char *path = xasprintf("%s/bus/event_source/devices/ibs_op", host->sysfs);
	return access(path, F_OK) == 0;
}

void pmu_warn_of_separate_precise(struct send_queue *queue)
{
	send_queue_warn(queue, "ibs",
			"On this AMD CPU, precise samples come from IBS, which tags micro-ops as they are dispatched, "
			"and has one counter. Leave out the \"p\" modifiers to use the ordinary counters.");
}

static int try_precise(const struct perf_host *host, unsigned level, struct perf_event_attr *attr)
{
	attr->precise_ip = level & MAX_PRECISE;
	attr->exclude_guest = 1;
	int r = perf_host_try_open(host, attr);
	/* IBS cannot tell a guest from its host, so the kernel refuses exclude_guest for it. */
	if (r == -EINVAL) {
		attr->exclude_guest = 0;
		r = perf_host_try_open(host, attr);
	}
	return r;
}

/* Tries the preferred level, then the lower ones that the caller accepts, then the higher ones. */
int pmu_choose_precise(const struct perf_host *host, unsigned least, bool prefers_precise, struct perf_event_attr *attr)
{
	unsigned preferred = least > 0 || prefers_precise ? MAX(least, DEFAULT_PRECISE) : 0;
	int r = try_precise(host, preferred, attr);
	for (unsigned level = preferred; r < 0 && level-- > least;)
		r = try_precise(host, level, attr);
	for (unsigned level = preferred + 1; r < 0 && level <= MAX_PRECISE; level++)
		if (try_precise(host, level, attr) == 0)
			return 0;
	return r;
}
