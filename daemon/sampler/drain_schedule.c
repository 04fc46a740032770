#include "daemon/sampler/drain_schedule.h"

#include "common/bounds.h"

#define QUICK_TICK_NS (10 * NS_PER_MS)
#define QUICK_FOR_NS (500 * NS_PER_MS)
/* A job's command line must be copied before the job ends. */
#define TREE_TICK_NS (20 * NS_PER_MS)
/* Otherwise the interval grows with the trial's age. */
#define USUAL_TICK_NS (80 * NS_PER_MS)
#define AGE_PER_TICK 40
/* It grows further while the trial is calm: while no task is born, and no resolver asks for the quick rate. */
#define CALM_TICK_NS (300 * NS_PER_MS)
#define CALM_PER_TICK 20

void drain_schedule_init(struct drain_schedule *schedule, uint64_t now_ns)
{
	*schedule = (struct drain_schedule){ .begin_ns = now_ns };
	drain_schedule_hurry(schedule, now_ns);
}

void drain_schedule_hurry(struct drain_schedule *schedule, uint64_t now_ns)
{
	schedule->quick_until_ns = now_ns + QUICK_FOR_NS;
}

uint64_t drain_schedule_next(struct drain_schedule *schedule, uint64_t now_ns, uint64_t births, bool expects_jobs)
{
	if (births != schedule->births)
		schedule->last_birth_ns = now_ns;
	schedule->births = births;
	if (now_ns < schedule->quick_until_ns)
		return QUICK_TICK_NS;
	if (expects_jobs)
		return TREE_TICK_NS;
	uint64_t usual_ns = MIN((now_ns - schedule->begin_ns) / AGE_PER_TICK, USUAL_TICK_NS);
	uint64_t calm_ns = now_ns - MAX(schedule->quick_until_ns, schedule->last_birth_ns);
	uint64_t stretched_ns = MIN(calm_ns / CALM_PER_TICK, CALM_TICK_NS);
	return MAX(usual_ns, stretched_ns);
}
