#include "client/analysis/counter_ratios.h"

#include <linux/perf_event.h>

#define FULLY_COUNTED 0.99

struct event_id {
	uint32_t type;
	uint64_t config;
};

#define HARDWARE(name) \
	{ \
		PERF_TYPE_HARDWARE, PERF_COUNT_HW_##name \
	}
#define LOADS(cache, result) \
	{ \
		PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_##cache | PERF_COUNT_HW_CACHE_RESULT_##result << 16 \
	}
#define LOAD_MISS_RATE(cache, name, label) \
	{ \
		LOADS(cache, MISS), LOADS(cache, ACCESS), \
		{ \
			name "_miss_rate", "of " label " loads", .is_share = true \
		} \
	}

static const struct rule {
	struct event_id numerator, denominator;
	struct counter_ratio ratio;
} rules[] = {
	{ HARDWARE(INSTRUCTIONS), HARDWARE(CPU_CYCLES), { "instructions_per_cycle", "instructions per cycle" } },
	{ HARDWARE(CPU_CYCLES), { PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK }, { "gigahertz", "GHz" } },
	{ HARDWARE(CPU_CYCLES), { PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK }, { "gigahertz", "GHz" } },
	{ HARDWARE(BRANCH_MISSES),
	  HARDWARE(BRANCH_INSTRUCTIONS),
	  { "branch_miss_rate", "of branches", .is_share = true } },
	{ HARDWARE(CACHE_MISSES),
	  HARDWARE(CACHE_REFERENCES),
	  { "cache_miss_rate", "of cache references", .is_share = true } },
	{ HARDWARE(STALLED_CYCLES_FRONTEND),
	  HARDWARE(CPU_CYCLES),
	  { "frontend_stall_rate", "of cycles", .is_share = true } },
	{ HARDWARE(STALLED_CYCLES_BACKEND),
	  HARDWARE(CPU_CYCLES),
	  { "backend_stall_rate", "of cycles", .is_share = true } },
	LOAD_MISS_RATE(L1D, "l1_dcache", "L1-dcache"),
	LOAD_MISS_RATE(L1I, "l1_icache", "L1-icache"),
	LOAD_MISS_RATE(LL, "llc", "LLC"),
	LOAD_MISS_RATE(DTLB, "dtlb", "dTLB"),
	/* There is none for the iTLB, whose "loads" are on Intel CPUs the misses that hit the second level. */
};

static bool is_event(const struct profile_counter *counter, struct event_id id)
{
	return counter->type == id.type && counter->config == id.config;
}

static bool is_whole(const struct profile_counter *counter)
{
	return counter->running_share > 0 && !counter->is_on_some_cores;
}

static const struct profile_counter *find_denominator(const struct profile *profile,
						      const struct profile_counter *numerator, struct event_id id)
{
	vec_foreach(counter, &profile->counters) {
		bool has_same_modes = counter->excludes_user == numerator->excludes_user &&
				      counter->excludes_kernel == numerator->excludes_kernel;
		if (is_event(counter, id) && has_same_modes && is_whole(counter) && counter->value > 0)
			return counter;
	}
	return NULL;
}

static const struct profile_counter *first_clock(const struct profile *profile)
{
	vec_foreach(counter, &profile->counters)
		if (counter->is_time)
			return counter;
	return NULL;
}

struct counter_ratio counter_ratio_of(const struct profile *profile, const struct profile_counter *counter)
{
	if (!is_whole(counter))
		return (struct counter_ratio){ 0 };
	if (counter == first_clock(profile) && profile->elapsed_ns > 0)
		return (struct counter_ratio){ "cpus_used", "CPUs used",
					       (double)counter->value / (double)profile->elapsed_ns };
	for (const struct rule *rule = rules; rule < rules + ARRAY_SIZE(rules); rule++) {
		if (!is_event(counter, rule->numerator))
			continue;
		const struct profile_counter *denominator = find_denominator(profile, counter, rule->denominator);
		if (!denominator)
			continue;
		struct counter_ratio ratio = rule->ratio;
		ratio.value = (double)counter->value / (double)denominator->value;
		return ratio;
	}
	return (struct counter_ratio){ 0 };
}

bool counters_outlast_view(const struct summary *summary)
{
	return !time_selection_is_whole(&summary->time);
}

uint64_t counters_operations(const struct summary *summary)
{
	return counters_outlast_view(summary) ? 0 : summary->view->operations;
}

void counters_warn(const struct profile *profile, warning_vec *warnings)
{
	if (profile->has_checkpoint && profile->trial->n_counted_events > 0 && profile->counters.count == 0)
		warnings_add(warnings, "counters-withheld",
			     "The counters of --count are left out, because they would include a process that you may "
			     "not profile, such as one that made itself not dumpable. Root can count it.");
	bool is_multiplexed = false;
	vec_foreach(counter, &profile->counters) {
		if (counter->is_on_some_cores)
			warnings_add(
				warnings, "counter-on-some-cores",
				"Only some of this CPU's kinds of core can count %s, and it counted for %.0f%% of "
				"the CPU time. Its value is not scaled. Pin the target to those cores with taskset.",
				counter->name, 100 * counter->running_share);
		else
			is_multiplexed |= counter->running_share < FULLY_COUNTED;
	}
	if (is_multiplexed)
		warnings_add(warnings, "counters-multiplexed",
			     "Events of --count had to wait for a hardware counter, so their values and ratios are "
			     "estimates, scaled up from the time that they had one. Count fewer at once, or sample "
			     "cpu-clock, which needs none.");
}
