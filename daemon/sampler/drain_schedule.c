#include "daemon/sampler/drain_schedule.h"

#include "common/bounds.h"

#define QUICK_TICK_NS (10 * NS_PER_MS)
#define QUICK_FOR_NS (500 * NS_PER_MS)
/* Otherwise the interval grows with the trial's age. */
#define AGE_PER_TICK 20
/* It passes the usual one only while the trial is calm: no task is born, and no resolver asks for the quick rate. */
#define USUAL_TICK_NS (80 * NS_PER_MS)
#define CALM_TICK_NS (300 * NS_PER_MS)
#define CALM_PER_TICK 10
/* In a tree of processes it grows more slowly, and only while no job starts or ends. In a build, the end of a long job
 * is what comes before the next short ones. */
#define TREE_TICK_NS (20 * NS_PER_MS)
#define CALM_PER_TREE_TICK 100
/* So many samples and job changes, at most, wait for the usual tick. */
#define MAX_HELD_RECORDS 128
/* A system-wide trial waits for so many samples, but no longer than this. */
#define LEAST_SYSTEM_WIDE_SAMPLES 24
#define SYSTEM_WIDE_TICK_NS NS_PER_S

void drain_schedule_init(struct drain_schedule *schedule, uint64_t now_ns)
{
	*schedule = (struct drain_schedule){ .begin_ns = now_ns, .last_job_ns = now_ns };
	drain_schedule_hurry(schedule, now_ns);
}

void drain_schedule_hurry(struct drain_schedule *schedule, uint64_t now_ns)
{
	schedule->quick_until_ns = now_ns + QUICK_FOR_NS;
}

static uint64_t relaxed_interval_ns(const struct drain_schedule *schedule, uint64_t now_ns)
{
	uint64_t calm_ns = now_ns - MAX(schedule->quick_until_ns, schedule->last_birth_ns);
	uint64_t longest_ns = MAX(calm_ns / CALM_PER_TICK, USUAL_TICK_NS);
	longest_ns = MIN(longest_ns, CALM_TICK_NS);
	return MIN((now_ns - schedule->begin_ns) / AGE_PER_TICK, longest_ns);
}

static uint64_t wanted_interval_ns(struct drain_schedule *schedule, uint64_t now_ns, struct task_activity activity)
{
	if (activity.births != schedule->activity.births)
		schedule->last_birth_ns = now_ns;
	if (activity.job_changes != schedule->activity.job_changes)
		schedule->last_job_ns = now_ns;
	schedule->activity = activity;
	if (now_ns < schedule->quick_until_ns)
		return QUICK_TICK_NS;
	uint64_t interval_ns = relaxed_interval_ns(schedule, now_ns);
	if (!activity.expects_jobs)
		return interval_ns;
	interval_ns = MIN(interval_ns, (now_ns - schedule->last_job_ns) / CALM_PER_TREE_TICK);
	return MAX(interval_ns, TREE_TICK_NS);
}

uint64_t drain_schedule_next(struct drain_schedule *schedule, uint64_t now_ns, struct task_activity activity)
{
	uint64_t interval_ns = wanted_interval_ns(schedule, now_ns, activity);
	if (activity.samples_per_second == 0)
		return interval_ns;
	uint64_t least_ns = LEAST_SYSTEM_WIDE_SAMPLES * NS_PER_S / activity.samples_per_second;
	return MAX(interval_ns, MIN(least_ns, SYSTEM_WIDE_TICK_NS));
}

bool drain_schedule_may_hold_back(struct drain_schedule *schedule, uint64_t now_ns)
{
	uint64_t records = schedule->activity.samples + schedule->activity.job_changes;
	if (schedule->activity.expects_jobs && now_ns >= schedule->quick_until_ns &&
	    records - schedule->delivered_records < MAX_HELD_RECORDS &&
	    now_ns - schedule->delivered_ns + TREE_TICK_NS <= MIN(relaxed_interval_ns(schedule, now_ns), USUAL_TICK_NS))
		return true;
	schedule->delivered_ns = now_ns;
	schedule->delivered_records = records;
	return false;
}
