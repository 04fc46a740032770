#include "client/analysis/warnings/warnings.h"

#include "client/analysis/warnings/stack_warnings.h"
#include "common/trial_names.h"

#define SHARE_THAT_MATTERS 0.01
/* Nearly every program spends a little time in a library that has no lines. */
#define SHARE_WITHOUT_LINES_THAT_MATTERS 0.05

static double seconds(uint64_t ns)
{
	return (double)ns / NS_PER_S;
}

static uint64_t total_cpu_ns(const struct profile *profile)
{
	uint64_t cpu_ns = 0;
	vec_foreach(thread, &profile->threads)
		cpu_ns += thread->cpu_ns;
	return cpu_ns;
}

static bool is_wall(const struct profile *profile, size_t event)
{
	return profile->has_states || streq(profile->trial->events[event], "wall");
}

/* How to get more samples. A higher rate is no remedy for a trial that was held to a limit. */
static const char *advice_for_more_samples(const struct profile *profile)
{
	if (profile_has_warning(profile, "frequency-clamped") || profile_has_warning(profile, "frequency-lowered"))
		return profile_time_lacks_start(&profile->time) ? "Give --keep more time." : "Profile for longer.";
	if (profile_time_lacks_start(&profile->time))
		return "Give --keep more time, or sample more often.";
	return profile->trial->frequency_hz ? "Profile for longer, or raise --frequency."
					    : "Profile for longer, or shorten --period.";
}

static void explain_empty_view(const struct summary *summary, warning_vec *warnings)
{
	const struct profile *profile = summary->profile;
	const struct view *view = summary->view;
	bool has_thread = memchr(summary->is_thread_selected, true, profile->threads.count);
	if (!has_thread && view->container)
		warnings_add(
			warnings, "no-samples", "%s",
			profile->has_containers
				? "No thread that ran matches --container and the other filters. Leave them out to see "
				  "the names that there are."
				: "Only a trial with --all or --cgroup knows its containers. Leave out --container.");
	else if (!has_thread)
		warnings_add(warnings, "no-samples",
			     "No thread that ran matches --thread or --process. Leave them out to see the names and "
			     "ids that there are.");
	else if (summary->time.has_other_phases && !summary->time.has_window)
		warnings_add(
			warnings, "no-samples",
			"The phase lasted %.3f s, and has no samples%s. To see threads that wait, use --event wall.",
			seconds(summary->time.duration_ns),
			view_selects_threads(view) ? " of the selected threads" : "");
	else if (summary->time.has_other_phases)
		warnings_add(warnings, "no-samples",
			     "The window from %.3f s to %.3f s holds no samples of the phase. Its times are the "
			     "trial's, and not the phase's. Widen the window.",
			     seconds(summary->time.from_ns), seconds(summary->time.to_ns));
	else if (summary->time.has_window && view->last_ns)
		warnings_add(warnings, "no-samples", "The last %.3f s hold no samples. Give --last more time.",
			     seconds(summary->time.duration_ns));
	else if (summary->time.has_window && profile_time_lacks_start(&profile->time))
		warnings_add(warnings, "no-samples",
			     "The window from --from to --to holds no samples. The profile has only the time from %.3f "
			     "s to %.3f s of its trial. Choose a window in that, or use --last.",
			     seconds(profile->time.start_ns), seconds(profile->time.end_ns));
	else if (summary->time.has_window)
		warnings_add(warnings, "no-samples",
			     "The window from --from to --to holds no samples. The trial lasted %.3f s, counted in "
			     "steps of %.1f s. Widen the window.",
			     seconds(profile->elapsed_ns), seconds(profile->bucket_ns));
	else
		warnings_add(warnings, "no-samples",
			     "The threads that --thread or --process selects were never sampled. Choose others, or use "
			     "--event wall for threads that wait.");
}

/* The time between two samples. For a period that is not counted in time, 1 ms stands in. */
static uint64_t sampling_period_ns(const struct profile *profile, size_t event)
{
	if (profile->trial->frequency_hz)
		return NS_PER_S / profile->trial->frequency_hz;
	return profile->events[event].is_time ? profile->trial->period : NS_PER_MS;
}

static void explain_empty_event(const struct summary *summary, warning_vec *warnings, size_t event)
{
	const struct profile *profile = summary->profile;
	const Hotasm__Trial *trial = profile->trial;
	const char *name = trial->events[event];
	uint64_t cpu_ns = total_cpu_ns(profile), elapsed_ns = profile->elapsed_ns;
	uint64_t period_ns = sampling_period_ns(profile, event);

	if (!profile->has_checkpoint)
		warnings_add(warnings, "no-samples",
			     "There are no samples, because the trial has no checkpoint. Start another.");
	else if (profile->events[event].lost > 0)
		warnings_add(warnings, "no-samples", "Every %s sample was lost.", name);
	else if (elapsed_ns / 5 < period_ns && profile->time.paused_ns > elapsed_ns)
		warnings_add(warnings, "no-samples",
			     "There are no %s samples, because the trial was paused for %.3f s, and sampled for %.3f "
			     "s. Switch sampling on with \"hotasmctl resume\".",
			     name, seconds(profile->time.paused_ns), seconds(elapsed_ns));
	else if (elapsed_ns == 0 && trial->delay_ns > 0)
		warnings_add(warnings, "no-samples",
			     "There are no samples, because the delay of %.3f s had not passed. Shorten --delay.",
			     seconds(trial->delay_ns));
	else if (elapsed_ns / 5 < period_ns)
		warnings_add(warnings, "no-samples",
			     "There are no %s samples, because the trial was too short: %.3f s%s. %s", name,
			     seconds(elapsed_ns), trial->end == HOTASM__END__EXITED ? ", until the target exited" : "",
			     advice_for_more_samples(profile));
	/* Do not blame sleep for the wall event, which samples sleeping threads too, or after an "unsampled-time"
	 * warning, which means that the target used CPU time that cpu_ns lacks. */
	else if (is_wall(profile, event) || profile_has_warning(profile, "unsampled-time"))
		warnings_add(warnings, "no-samples", "There are no %s samples.", name);
	else if (cpu_ns / 5 < period_ns)
		warnings_add(warnings, "no-samples",
			     "There are no %s samples, because the target slept or was stopped: it used %.3f s of CPU "
			     "in %.3f s. Profile it while it is busy.",
			     name, seconds(cpu_ns), seconds(elapsed_ns));
	else
		warnings_add(warnings, "no-samples",
			     "There are no %s samples, though the target used %.3f s of CPU: %s", name, seconds(cpu_ns),
			     profile->events[event].is_time
				     ? "none of it was sampled. Its threads were shorter than a period, or ran where "
				       "the event's :u or :k does not count."
				     : "the event was too rare where it was allowed to count, or does not count on "
				       "this machine. Try --event cpu-clock.");
}

/* Kish's effective sample size: how many samples of equal weight would give shares that are as exact. */
static void warn_about_weights(const struct summary *summary, warning_vec *warnings)
{
	uint64_t samples = summary->total.samples[summary->main_event];
	double weight = (double)summary->total.weight[summary->main_event];
	if (samples < FEW_SAMPLES || summary->total.squared_weights <= 0)
		return;
	double effective = weight * weight / summary->total.squared_weights;
	if (effective < FEW_SAMPLES && effective < (double)samples / 2)
		warnings_add(warnings, "few-samples",
			     "The %" PRIu64 " %s samples are so unequal in weight that they are worth about %.0f: the "
			     "shares are rough. Profile for longer.",
			     samples, summary->profile->trial->events[summary->main_event], effective);
}

static void warn_about_counts(const struct summary *summary, warning_vec *warnings)
{
	const struct profile *profile = summary->profile;
	const uint64_t *recorded = summary->recorded.samples;
	if (profile->count_rows > 0 && summary_samples(summary) == 0)
		explain_empty_view(summary, warnings);
	for (size_t event = 0; event < profile->event_count; event++) {
		uint64_t samples = summary->total.samples[event], lost = profile->events[event].lost;
		if (recorded[event] == 0 && (event == 0 || profile->has_checkpoint))
			explain_empty_event(summary, warnings, event);
		if (samples > 0 && samples < FEW_SAMPLES)
			warnings_add(warnings, "few-samples", "Only %" PRIu64 " %s samples: the shares are rough. %s",
				     samples, profile->trial->events[event], advice_for_more_samples(profile));
		if (lost > 0)
			warnings_add(warnings, "lost-samples",
				     "%" PRIu64 " of %s%" PRIu64
				     " %s samples were lost because hotasm fell behind. %s, "
				     "or give the daemon more CPU time.",
				     lost, time_selection_is_whole(&summary->time) ? "" : "the whole profile's ",
				     lost + recorded[event], profile->trial->events[event],
				     profile->trial->frequency_hz ? "Lower --frequency" : "Raise --period");
	}
}

static bool selects_a_part(const struct summary *summary)
{
	return summary->total.samples[summary->main_event] < summary->recorded.samples[summary->main_event];
}

static void warn_about_cold_code(const struct summary *summary, const region_vec *regions, warning_vec *warnings)
{
	bool lists_cold_code = false;
	vec_foreach(region, regions)
		lists_cold_code |=
			region->is_listed && profile_code_is_cold(profile_code(summary->profile, region->code));
	if (lists_cold_code)
		warnings_add(warnings, "cold-listing",
			     "Some of the listed code is not whole. A large profile keeps at most windows around the "
			     "samples "
			     "of a method that has under %g%% of %s. Record with --whole-code to keep all of it.",
			     100.0 / WARM_CODE_SHARE,
			     selects_a_part(summary)
				     ? "the whole trial, however hot it is in the selected threads and time"
				     : "the trial");
}

static void warn_about_text(const struct summary *summary, warning_vec *warnings)
{
	const struct isa *isa = isa_of_profile(summary->profile->trial->elf_machine, false);
	enum report_format format = summary->view->format;
	bool has_listings = format == FORMAT_TEXT || format == FORMAT_JSON || format == FORMAT_HTML;
	const char *reason = has_listings && isa->why_no_text ? isa->why_no_text() : NULL;
	if (reason)
		warnings_add(warnings, "no-disassembler", "%s", reason);
}

static void warn_about_listing(const struct summary *summary, const region_vec *regions, warning_vec *warnings)
{
	const struct view *view = summary->view;
	bool has_listed = false;
	vec_foreach(region, regions)
		has_listed |= region->is_listed;
	/* An interpreted method has time, but no region. */
	for (size_t i = 0; i < summary->methods.rows.count && !has_listed; i++)
		has_listed = summary_matches_method(summary, summary->methods.rows.items[i].key[1]);
	if (regions->count == 0 || (view->format == FORMAT_TEXT && !(view->sections & SECTION_REGIONS)))
		return;
	warn_about_cold_code(summary, regions, warnings);
	warn_about_text(summary, warnings);
	if (!has_listed)
		warnings_add(warnings, "no-method",
			     "No sampled method matches --method. Give part of a name from the table of methods, or a "
			     "pattern with * and ?.");
	else if (!view->method_pattern &&
		 totals_share(&regions->items[0].totals, &summary->total, summary->main_event) <= view->hot_threshold)
		warnings_add(warnings, "no-hot-region",
			     "No region has more than %.2f%% of the samples, so the hottest is listed. Lower "
			     "--hot-threshold to see more.",
			     100 * view->hot_threshold);
}

static void warn_about_code(const struct summary *summary, warning_vec *warnings)
{
	const struct profile *profile = summary->profile;
	_cleanup_(totals_table_clear) struct totals_table caveats = { 0 };
	for (size_t code = 0; code < profile->codes.count; code++)
		totals_add_row(totals_table_at(&caveats, profile_code(profile, code)->caveat, 0, 0),
			       &summary->code_totals, code);
	totals_table_sort(&caveats);
	vec_foreach(row, &caveats.rows) {
		const struct profile_warning *caveat = &profile->caveats.items[row->key[0]];
		double share = totals_share(&row->totals, &summary->total, summary->main_event);
		if (row->key[0] == 0)
			continue;
		if (share >= (streq(caveat->code, "no-lines") ? SHARE_WITHOUT_LINES_THAT_MATTERS : SHARE_THAT_MATTERS))
			warnings_add(warnings, caveat->code, "%.1f%% of the samples %s", 100 * share, caveat->message);
	}
}

/* The share of the CPU time that no sample stands for, or a negative number if that cannot be told. Only the weights of
 * a CPU clock tell it: those of the wall event include waiting, and cycles have no fixed length. */
static double unsampled_share(const struct summary *summary)
{
	const struct profile *profile = summary->profile;
	size_t clock = 0;
	while (clock < profile->event_count && (!profile->events[clock].is_time || is_wall(profile, clock)))
		clock++;
	double sampled_ns = clock < profile->event_count ? (double)summary->recorded.weight[clock] : 0;
	double cpu_ns = (double)total_cpu_ns(profile);
	return sampled_ns > 0 && cpu_ns > 0 ? MAX(1 - sampled_ns / cpu_ns, 0) : -1;
}

/* Adds to the "user-only" warning (kernel time was not sampled) how much CPU time the samples miss. That is not all
 * kernel time: it includes lost samples and the ticks that a starved guest lost. An "unsampled-time" warning from the
 * sampler has a better figure, which includes threads that ended unsampled, so then none is added. */
static void warn_about_user_only(const struct summary *summary, warning_vec *warnings, const char *code,
				 const char *message)
{
	const struct profile *profile = summary->profile;
	bool has_no_figure = summary->time.has_other_phases || profile_has_warning(profile, "unsampled-time");
	double missed = has_no_figure ? -1 : unsampled_share(summary);
	if (missed < 0)
		warnings_add(warnings, code, "%s", message);
	else if (missed < SHARE_THAT_MATTERS)
		warnings_add(warnings, code, "%s The samples miss under 1%% of the CPU time.", message);
	else
		warnings_add(warnings, code,
			     "%s For this and any other reason, the samples miss about %.0f%% of the CPU time.",
			     message, 100 * missed);
}

static void warn_about_phase(const struct summary *summary, warning_vec *warnings)
{
	if (summary->time.has_other_phases && summary->profile->counters.count > 0)
		warnings_add(warnings, "counters-undivided",
			     "The counters of --count are left out, because they are not kept by phase. To count one "
			     "phase, pause the trial during the others.");
}

void warnings_find(const struct summary *summary, const region_vec *regions, warning_vec *warnings)
{
	const struct profile *profile = summary->profile;
	const Hotasm__Trial *trial = profile->trial;
	if (trial->end == HOTASM__END__LIMIT)
		warnings_add(warnings, "limit",
			     "The trial ended early: %s. An administrator can raise the limit in hotasmd.conf.",
			     trial->end_detail);
	if (trial->end == HOTASM__END__INTERRUPTED)
		warnings_add(warnings, "interrupted",
			     "The trial was interrupted: %s. Start another for a whole profile.", trial->end_detail);
	warn_about_counts(summary, warnings);
	warn_about_weights(summary, warnings);
	warn_about_listing(summary, regions, warnings);
	warn_about_phase(summary, warnings);
	stack_warnings_find(summary, warnings);
	vec_foreach(warning, &profile->warnings) {
		if (streq(warning->code, "user-only"))
			warn_about_user_only(summary, warnings, warning->code, warning->message);
		else
			warnings_add(warnings, warning->code, "%s", warning->message);
	}
	warn_about_code(summary, warnings);
}

bool warning_applies(const struct report_warning *warning, enum output_kind output)
{
	static const struct {
		const char *code;
		unsigned outputs; /* those that leave the warning out */
	} exceptions[] = {
		{ "no-hot-region", OUTPUT_EXPORT | OUTPUT_DIFF | OUTPUT_TOP | OUTPUT_THREADS },
		{ "cold-listing", OUTPUT_EXPORT | OUTPUT_TOP | OUTPUT_THREADS },
		{ "few-samples", OUTPUT_TOP | OUTPUT_THREADS },
		{ "no-samples", OUTPUT_TOP | OUTPUT_THREADS },
		{ "user-only", OUTPUT_THREADS },
		{ "counters-undivided", OUTPUT_EXPORT },
		{ "ambiguous-source", OUTPUT_EXPORT | OUTPUT_DIFF | OUTPUT_TOP | OUTPUT_THREADS },
		{ "no-lines", OUTPUT_DIFF | OUTPUT_TOP | OUTPUT_THREADS },
		{ "truncated-stacks", OUTPUT_DIFF | OUTPUT_TOP | OUTPUT_THREADS },
	};
	for (size_t i = 0; i < ARRAY_SIZE(exceptions); i++)
		if (streq(warning->code, exceptions[i].code))
			return !(exceptions[i].outputs & output);
	return true;
}
