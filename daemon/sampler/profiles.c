#include "daemon/sampler/profiles.h"

#include "common/os/clock.h"

#define CHECKPOINT_INTERVAL_NS (5 * NS_PER_S)
#define CHECKPOINT_NS_PER_BYTE (5 * NS_PER_US) /* stretches the interval, so a large profile is written less often */
#define CPU_SAMPLES_PER_CHECKPOINT 1000
#define LONGEST_INTERVAL_NS (60 * NS_PER_S)

/* The one client of such a trial fetches it in ranges, and nothing of it outlives that client. */
static bool is_streamed(const struct profiles *profiles)
{
	return profiles->spec->is_transient && profiles->spec->keep_ns != 0;
}

/* A system-wide trial has a merger, which writes each checkpoint whole. At a low rate that would be most of its cost.
 */
static uint64_t least_interval_ns(const struct trial_spec *spec)
{
	if (!spec->is_system_wide || spec->frequency_hz == 0)
		return CHECKPOINT_INTERVAL_NS;
	uint64_t interval_ns = MIN(CPU_SAMPLES_PER_CHECKPOINT * NS_PER_S / spec->frequency_hz, LONGEST_INTERVAL_NS);
	return MAX(interval_ns, CHECKPOINT_INTERVAL_NS);
}

/* When the time buckets widen, the next profile cannot extend the last, and takes several times as long to write. It is
 * made a routine one, so that a client seldom has to wait for it. */
static uint64_t time_until_widened_ns(const struct profiles *profiles)
{
	const struct timeline *timeline = recorder_timeline(profiles->recorder);
	if (profiles->spec->keep_ns != 0 || profiles->spec->is_system_wide || timeline->latest.is_paused)
		return UINT64_MAX;
	uint64_t running_ns = timeline_running_ns(timeline, now_ns());
	uint64_t widening_ns = MAX_BUCKETS * FIRST_BUCKET_NS;
	while (widening_ns <= running_ns)
		widening_ns *= 2;
	/* It takes a sample in the next bucket to widen them. */
	return widening_ns - running_ns + FIRST_BUCKET_NS;
}

static void schedule_checkpoint(struct profiles *profiles)
{
	uint64_t interval_ns = resolvers_stored_bytes(profiles->resolvers) * CHECKPOINT_NS_PER_BYTE;
	interval_ns = MAX(interval_ns, least_interval_ns(profiles->spec));
	interval_ns = MIN(interval_ns, time_until_widened_ns(profiles));
	profiles->checkpoint_at_ns = is_streamed(profiles) ? UINT64_MAX : now_ns() + interval_ns;
}

void profiles_init(struct profiles *profiles, const struct trial_spec *spec, struct recorder *recorder,
		   struct resolvers *resolvers)
{
	*profiles = (struct profiles){ spec, recorder, resolvers, .asked = STORED_PROFILE };
	window_init(&profiles->window, spec->keep_ns);
	schedule_checkpoint(profiles);
}

void profiles_clear(struct profiles *profiles)
{
	window_clear(&profiles->window);
}

void profiles_want_checkpoint(struct profiles *profiles)
{
	profiles->checkpoint_commands++;
	profiles->checkpoint_at_ns = 0;
}

void profiles_want_range(struct profiles *profiles, uint64_t since_ns)
{
	profiles->is_range_wanted = true;
	profiles->wanted_since_ns = since_ns;
}

static void request_checkpoint(struct profiles *profiles, bool is_last)
{
	if (!resolvers_is_profile_pending(profiles->resolvers))
		profiles->commands_before_request = profiles->checkpoint_commands;
	struct cut now = recorder_measure(profiles->recorder, is_last);
	struct checkpoint_record record =
		recorder_prepare_profile(profiles->recorder, window_find(&profiles->window, 0), &now);
	record.is_last = profiles->has_asked_for_last = is_last;
	record.is_routine = !is_last && profiles->checkpoint_commands == profiles->commands_answered;
	struct profile_header header = { .samples = recorder_samples(profiles->recorder),
					 .elapsed_ns = now.running_ns };
	profiles->asked = STORED_PROFILE;
	resolvers_request_profile(profiles->resolvers, &record, STORED_PROFILE, header);
}

static void add_cut(struct profiles *profiles, struct cut *cut, uint64_t unwanted_ns)
{
	cut->is_step = window_is_step_due(&profiles->window, cut->time_ns);
	struct cut_record record = window_cut(&profiles->window, cut, unwanted_ns);
	resolvers_cut(profiles->resolvers, &record);
}

static void request_range(struct profiles *profiles, enum stored_kind kind, uint64_t since_ns, struct cut until)
{
	/* A client that asks for the samples since a time has those from before it. */
	bool is_received = is_streamed(profiles) && kind == STORED_RANGE;
	add_cut(profiles, &until, is_received ? MIN(since_ns, profiles->range_until_ns) : 0);
	const struct cut *since = window_find(&profiles->window, since_ns);
	struct checkpoint_record record = recorder_prepare_profile(profiles->recorder, since, &until);
	record.is_range = true;
	struct profile_header header = { .since_ns = since->time_ns, .until_ns = until.time_ns };
	profiles->asked = kind;
	profiles->has_ranges = true;
	profiles->range_until_ns = until.time_ns;
	resolvers_request_profile(profiles->resolvers, &record, kind, header);
}

void profiles_tick(struct profiles *profiles)
{
	if (resolvers_is_profile_pending(profiles->resolvers))
		return;
	uint64_t now = now_ns();
	bool is_checkpoint_due = now >= profiles->checkpoint_at_ns;
	/* When both are wanted they take turns, so that no client can keep either from coming. */
	if (profiles->is_range_wanted && !(is_checkpoint_due && profiles->asked == STORED_RANGE)) {
		profiles->is_range_wanted = false;
		request_range(profiles, STORED_RANGE, profiles->wanted_since_ns, recorder_seal(profiles->recorder));
		return;
	}
	if (window_is_step_due(&profiles->window, timeline_time_ns(recorder_timeline(profiles->recorder), now))) {
		struct cut step = recorder_seal(profiles->recorder);
		add_cut(profiles, &step, 0);
	}
	if (is_checkpoint_due)
		request_checkpoint(profiles, false);
}

/* The resolvers take no record after the last checkpoint, so what a client of ranges still lacks is written before
 * that. */
bool profiles_finish(struct profiles *profiles)
{
	bool is_pending = resolvers_is_profile_pending(profiles->resolvers);
	if (profiles->has_asked_for_last)
		return !is_pending;
	if (profiles->has_ranges && is_pending)
		return false;
	if (profiles->has_ranges && profiles->asked != STORED_REST)
		request_range(profiles, STORED_REST, profiles->range_until_ns,
			      recorder_measure(profiles->recorder, true));
	else
		request_checkpoint(profiles, true);
	return false;
}

enum stored_kind profiles_on_stored(struct profiles *profiles)
{
	if (profiles->asked != STORED_PROFILE)
		return profiles->asked;
	profiles->kept_from_ns = window_find(&profiles->window, 0)->time_ns;
	profiles->commands_answered = profiles->commands_before_request;
	if (profiles->commands_answered == profiles->checkpoint_commands)
		schedule_checkpoint(profiles);
	return STORED_PROFILE;
}
