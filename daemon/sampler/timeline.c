#include "daemon/sampler/timeline.h"

static void set_end(struct timeline *timeline)
{
	timeline->end_ns = timeline->limit_ns;
	if (timeline->duration_ns && !timeline->latest.is_paused)
		timeline->end_ns = MIN(timeline->limit_ns,
				       timeline->begin_ns + timeline->latest.paused_ns + timeline->duration_ns);
}

void timeline_init(struct timeline *timeline, const struct trial_spec *spec, uint64_t enabled_ns)
{
	*timeline = (struct timeline){ .begin_ns = enabled_ns + spec->delay_ns,
				       .limit_ns = enabled_ns + spec->limits.trial_ns,
				       .duration_ns = spec->duration_ns,
				       .latest.is_paused = spec->is_paused };
	set_end(timeline);
}

static bool is_mark(const struct timeline *timeline, bool is_paused, const char *phase)
{
	return !streq(phase, timeline->latest.phase) || (is_paused && !timeline->latest.is_paused);
}

int timeline_check_switch(const struct timeline *timeline, bool is_paused, const char *phase, size_t mark_count,
			  struct failure *failure)
{
	if (!is_mark(timeline, is_paused, phase))
		return is_paused != timeline->latest.is_paused;
	if (mark_count >= MAX_MARKS)
		return fail(failure, -E2BIG,
			    "a trial takes at most %d marks and pauses. Mark longer phases, or start another trial",
			    MAX_MARKS);
	return 1;
}

void timeline_advance(struct timeline *timeline, uint64_t now_ns, bool is_paused, const char *phase)
{
	struct boundary_record next = { timeline_time_ns(timeline, now_ns), timeline_paused_ns(timeline, now_ns),
					is_paused };
	copy_text(next.phase, sizeof(next.phase), phase);
	next.is_mark = is_mark(timeline, is_paused, phase);
	timeline->latest = next;
	if (now_ns < timeline->end_ns)
		set_end(timeline);
}

uint64_t timeline_time_ns(const struct timeline *timeline, uint64_t now_ns)
{
	uint64_t until_ns = MIN(now_ns, timeline->end_ns);
	return until_ns - MIN(until_ns, timeline->begin_ns);
}

uint64_t timeline_paused_ns(const struct timeline *timeline, uint64_t now_ns)
{
	return boundary_paused_ns(&timeline->latest, timeline_time_ns(timeline, now_ns));
}

uint64_t timeline_running_ns(const struct timeline *timeline, uint64_t now_ns)
{
	return timeline_time_ns(timeline, now_ns) - timeline_paused_ns(timeline, now_ns);
}

bool timeline_ends_by_duration(const struct timeline *timeline)
{
	return timeline->duration_ns && timeline_running_ns(timeline, timeline->end_ns) >= timeline->duration_ns;
}
