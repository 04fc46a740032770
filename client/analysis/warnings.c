#include "client/analysis/warnings.h"

#include "common/trial_names.h"

#define FEW_SAMPLES 1000
#define SHARE_THAT_MATTERS 0.01

_printf_(3) static void warn(struct summary *summary, const char *code, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	vec_add(&summary->warnings, { code, xvasprintf(format, arguments) });
	va_end(arguments);
}

static double seconds(uint64_t ns)
{
	return (double)ns / NS_PER_S;
}

static uint64_t total_cpu_ns(const Hotasm__Profile *data)
{
	uint64_t cpu_ns = 0;
	for (size_t i = 0; i < data->n_threads; i++)
		cpu_ns += data->threads[i]->cpu_ns;
	return cpu_ns;
}

static bool is_wall(const struct profile *profile, size_t event)
{
	return profile->data->n_count_states > 0 || streq(profile->trial->events[event], "wall");
}

static bool has_daemon_warning(const struct profile *profile, const char *code)
{
	for (size_t i = 0; i < profile->data->n_warnings; i++)
		if (streq(profile_string(profile, profile->data->warnings[i]->code), code))
			return true;
	return false;
}

static void explain_empty_view(struct summary *summary)
{
	const Hotasm__Profile *data = summary->profile->data;
	if (summary->threads.rows.count == 0)
		warn(summary, "no-samples",
		     "No thread matches --thread or --process. Leave them out to see the names and ids that there "
		     "are.");
	else if (summary->from_ns > 0 || summary->to_ns < data->elapsed_ns)
		warn(summary, "no-samples",
		     "The window from --from to --to holds no samples. The trial lasted %.3f s, counted in steps of "
		     "%.1f s. Widen the window.",
		     seconds(data->elapsed_ns), seconds(data->bucket_ns));
	else
		warn(summary, "no-samples",
		     "The threads that --thread or --process selects were never sampled. Choose others, or use --event "
		     "wall for threads that wait.");
}

static void explain_empty_event(struct summary *summary, size_t event)
{
	const struct profile *profile = summary->profile;
	const Hotasm__Trial *trial = profile->trial;
	const char *name = trial->events[event];
	uint64_t cpu_ns = total_cpu_ns(profile->data), elapsed_ns = profile->data->elapsed_ns;
	uint64_t period_ns = trial->frequency_hz               ? NS_PER_S / trial->frequency_hz
			     : profile_is_time(profile, event) ? trial->period
							       : NS_PER_MS;

	if (profile->data->n_events == 0)
		warn(summary, "no-samples",
		     "There are no samples, because the trial has no checkpoint. Start another.");
	else if (summary_lost(summary, event) > 0)
		warn(summary, "no-samples", "Every %s sample was lost.", name);
	else if (elapsed_ns == 0 && trial->delay_ns > 0)
		warn(summary, "no-samples",
		     "There are no samples, because the delay of %.3f s had not passed. Shorten --delay.",
		     seconds(trial->delay_ns));
	else if (elapsed_ns / 5 < period_ns)
		warn(summary, "no-samples",
		     "There are no %s samples, because the trial was too short: %.3f s%s. Profile for longer, or raise "
		     "--frequency.",
		     name, seconds(elapsed_ns), trial->end == HOTASM__END__EXITED ? ", until the target exited" : "");
	/* Sleep does not explain these two: wall samples sleepers, and the sampler has counted time that cpu_ns lacks.
	 */
	else if (is_wall(profile, event) || has_daemon_warning(profile, "unsampled-time"))
		warn(summary, "no-samples", "There are no %s samples.", name);
	else if (cpu_ns / 5 < period_ns)
		warn(summary, "no-samples",
		     "There are no %s samples, because the target slept or was stopped: it used %.3f s of CPU in %.3f "
		     "s. Profile it while it is busy.",
		     name, seconds(cpu_ns), seconds(elapsed_ns));
	else
		warn(summary, "no-samples", "There are no %s samples, though the target used %.3f s of CPU: %s", name,
		     seconds(cpu_ns),
		     profile_is_time(profile, event)
			     ? "none of it was sampled. Raise --frequency, or check the event's :u or :k."
			     : "the event was too rare where it was allowed to count, or does not count on this "
			       "machine. Try --event cpu-clock.");
}

/* Kish's effective sample size: how many samples of equal weight would give shares that are as exact. */
static void warn_about_weights(struct summary *summary)
{
	uint64_t samples = summary->total.samples[summary->main_event];
	double weight = (double)summary->total.weight[summary->main_event];
	if (samples < FEW_SAMPLES || summary->total.squared_weights <= 0)
		return;
	double effective = weight * weight / summary->total.squared_weights;
	if (effective < FEW_SAMPLES && effective < (double)samples / 2)
		warn(summary, "few-samples",
		     "The %" PRIu64
		     " %s samples are so unequal in weight that they are worth about %.0f: the shares are rough. "
		     "Profile for longer, or give a fixed --period.",
		     samples, summary->profile->trial->events[summary->main_event], effective);
}

static void warn_about_counts(struct summary *summary)
{
	const struct profile *profile = summary->profile;
	uint64_t recorded[MAX_EVENTS] = { 0 };
	for (size_t row = 0; row < profile->data->n_count_events; row++)
		recorded[profile->data->count_events[row]] += profile->data->count_samples[row];

	if (profile->data->n_count_events > 0 && summary_samples(summary) == 0)
		explain_empty_view(summary);
	for (size_t event = 0; event < profile->event_count; event++) {
		uint64_t samples = summary->total.samples[event], lost = summary_lost(summary, event);
		if (recorded[event] == 0 && (event == 0 || profile->data->n_events > 0))
			explain_empty_event(summary, event);
		if (samples > 0 && samples < FEW_SAMPLES)
			warn(summary, "few-samples",
			     "Only %" PRIu64
			     " %s samples: the shares are rough. Profile for longer, or raise --frequency.",
			     samples, profile->trial->events[event]);
		if (lost > 0)
			warn(summary, "lost-samples",
			     "%" PRIu64 " of %" PRIu64 " %s samples were lost because hotasm fell behind. Lower "
			     "--frequency, or give the daemon more CPU time.",
			     lost, lost + recorded[event], profile->trial->events[event]);
	}
}

static void warn_about_listing(struct summary *summary)
{
	const struct view *view = summary->view;
	bool has_listed = false;
	vec_foreach(region, &summary->regions)
		has_listed |= region->is_listed;
	if (summary->regions.count == 0)
		return;
	if (!has_listed)
		warn(summary, "no-method",
		     "No sampled method matches --method. Give part of a name from the table of methods, or a pattern "
		     "with * and ?.");
	else if (!view->method_pattern && tally_share(&summary->regions.items[0].tally, &summary->total,
						      summary->main_event) <= view->hot_threshold)
		warn(summary, "no-hot-region",
		     "No region has more than %.2f%% of the samples, so the hottest is listed. Lower --hot-threshold "
		     "to see more.",
		     100 * view->hot_threshold);
}

static void warn_about_code(struct summary *summary)
{
	const struct profile *profile = summary->profile;
	_cleanup_(tally_table_clear) struct tally_table caveats = { 0 };
	vec_foreach(region, &summary->regions)
		tally_add(tally_table_at(&caveats, profile->data->codes[region->code]->caveat, 0, 0), &region->tally);
	tally_table_sort(&caveats);
	vec_foreach(row, &caveats.rows) {
		const Hotasm__Warning *caveat = profile->data->caveats[row->key[0]];
		double share = tally_share(&row->tally, &summary->total, summary->main_event);
		if (row->key[0] != 0 && share >= SHARE_THAT_MATTERS)
			warn(summary, profile_string(profile, caveat->code), "%.1f%% of the samples %s", 100 * share,
			     profile_string(profile, caveat->message));
	}
}

static void warn_about_stacks(struct summary *summary)
{
	const double share_that_matters = 0.05;
	vec_foreach(row, &summary->totals.rows) {
		double share = tally_share(&row->tally, &summary->total, summary->main_event);
		if (share >= share_that_matters && streq(profile_method(summary->profile, row->key[0]), "[truncated]"))
			warn(summary, "truncated-stacks",
			     "%.1f%% of the stacks are [truncated]: they were deeper than the copy, or went through "
			     "code with no unwind information. Raise --stack-bytes.",
			     100 * share);
	}
	if (summary->view->format == FORMAT_COLLAPSED && !summary->profile->data->has_stacks)
		warn(summary, "no-stacks",
		     "The trial has no stacks, so each line is a single method. Start it with --stacks.");
}

/* The share of the CPU time that no sample stands for, or a negative number if that cannot be told. Only the weights of
 * a CPU clock tell it: those of the wall event include waiting, and cycles have no fixed length. */
static double unsampled_share(const struct profile *profile)
{
	const Hotasm__Profile *data = profile->data;
	size_t clock = 0;
	while (clock < profile->event_count && (!profile_is_time(profile, clock) || is_wall(profile, clock)))
		clock++;
	double sampled_ns = 0, cpu_ns = (double)total_cpu_ns(data);
	for (size_t row = 0; row < data->n_count_events; row++)
		if (data->count_events[row] == clock)
			sampled_ns += (double)data->count_weights[row];
	return sampled_ns > 0 && cpu_ns > 0 ? MAX(1 - sampled_ns / cpu_ns, 0) : -1;
}

/* The missing time is not all the kernel's: lost samples and a starved guest's lost ticks are in it too. The sampler's
 * own figure, if it sent one, is the better, since it includes threads that ended unsampled. */
static void warn_about_user_only(struct summary *summary, const char *code, const char *message)
{
	const struct profile *profile = summary->profile;
	double missed = has_daemon_warning(profile, "unsampled-time") ? -1 : unsampled_share(profile);
	if (missed < 0)
		warn(summary, code, "%s", message);
	else if (missed < SHARE_THAT_MATTERS)
		warn(summary, code, "%s The samples miss under 1%% of the CPU time.", message);
	else
		warn(summary, code, "%s For this and any other reason, the samples miss about %.0f%% of the CPU time.",
		     message, 100 * missed);
}

void warnings_find(struct summary *summary)
{
	const struct profile *profile = summary->profile;
	const Hotasm__Trial *trial = profile->trial;
	if (trial->end == HOTASM__END__LIMIT)
		warn(summary, "limit",
		     "The trial ended early: %s. An administrator can raise the limit in hotasmd.conf.",
		     trial->end_detail);
	if (trial->end == HOTASM__END__INTERRUPTED)
		warn(summary, "interrupted", "The trial was interrupted: %s. Start another for a whole profile.",
		     trial->end_detail);
	warn_about_counts(summary);
	warn_about_weights(summary);
	warn_about_listing(summary);
	warn_about_stacks(summary);
	for (size_t i = 0; i < profile->data->n_warnings; i++) {
		const char *code = profile_string(profile, profile->data->warnings[i]->code);
		const char *message = profile_string(profile, profile->data->warnings[i]->message);
		if (streq(code, "user-only"))
			warn_about_user_only(summary, code, message);
		else
			warn(summary, code, "%s", message);
	}
	warn_about_code(summary);
}

bool warning_applies(const struct report_warning *warning, enum output_kind output)
{
	static const struct {
		const char *code;
		unsigned outputs;
	} exceptions[] = {
		{ "no-hot-region", OUTPUT_EXPORT | OUTPUT_DIFF | OUTPUT_TOP | OUTPUT_THREADS },
		{ "few-samples", OUTPUT_TOP | OUTPUT_THREADS },
		{ "no-samples", OUTPUT_TOP | OUTPUT_THREADS },
		{ "user-only", OUTPUT_THREADS },
		{ "truncated-stacks", OUTPUT_DIFF | OUTPUT_TOP | OUTPUT_THREADS },
	};
	for (size_t i = 0; i < ARRAY_SIZE(exceptions); i++)
		if (streq(warning->code, exceptions[i].code))
			return !(exceptions[i].outputs & output);
	return true;
}
