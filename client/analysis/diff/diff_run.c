#include "client/analysis/diff/diff_run.h"

static bool was_cut_short(const Hotasm__Trial *trial)
{
	return trial->end == HOTASM__END__LIMIT || trial->end == HOTASM__END__INTERRUPTED;
}

/* "run" stops its trial as soon as the command has exited, so a whole run can end as STOPPED too. */
static bool has_command_ended(const struct profile *profile)
{
	if (profile->trial->end == HOTASM__END__EXITED)
		return true;
	vec_foreach(process, &profile->processes)
		if (process->pid == profile->trial->pid && process->has_ended)
			return true;
	return false;
}

static const char *why_partial(const struct summary *summary, struct run_facts facts)
{
	const Hotasm__Trial *trial = summary->profile->trial;
	if (facts.is_other_work)
		return "is compared with another phase";
	if (!trial->from_exec && !trial->machine[0])
		return "was recorded by an older hotasm, which did not note whether a trial covers a whole run";
	if (!trial->from_exec)
		return "is of a process that was already running";
	if (trial->delay_ns > 0)
		return "left out the start of its command, with --delay";
	if (profile_time_lacks_start(&summary->profile->time))
		return "holds only the end of its trial, with --keep";
	if (summary->time.has_window)
		return summary->view->last_ns ? "is cut by --last" : "is cut by --from or --to";
	if (was_cut_short(trial))
		return "was cut short";
	bool was_timed_to_its_end = facts.wall_ns > 0;
	return was_timed_to_its_end || has_command_ended(summary->profile) ? NULL : "ended before its command did";
}

/* Lost samples are taken to be like the others, so that a side is not cheaper for having lost more. */
static double sampled_total(const struct summary *summary)
{
	const struct profile *profile = summary->profile;
	double weight = (double)summary->total.weight[summary->main_event];
	double lost = (double)profile->events[summary->main_event].lost, recorded = 0;
	for (size_t row = 0; lost > 0 && row < profile->count_rows; row++) {
		struct profile_count count = profile_count(profile, row);
		if (count.event == summary->main_event)
			recorded += (double)count.samples;
	}
	return recorded > 0 ? weight * (1 + lost / recorded) : weight;
}

const struct profile_counter *diff_run_counter(const struct diff_run *run, const char *name)
{
	if (run->is_filtered)
		return NULL;
	vec_foreach(counter, &diff_run_profile(run)->counters)
		if (streq(counter->name, name) && counter->running_share > 0)
			return counter;
	return NULL;
}

/* Either clock counts a thread's time on a CPU. With :u or :k, its samples stand for only a part of that. */
static bool is_cpu_clock(const char *event)
{
	return streq(event, "cpu-clock") || streq(event, "task-clock");
}

static double counted_cpu_ns(const struct diff_run *run)
{
	const struct profile_counter *clock = diff_run_counter(run, "task-clock") ?: diff_run_counter(run, "cpu-clock");
	return clock ? (double)clock->value : 0;
}

/* A counter that had to share its register is itself an estimate. */
static double counted_total(const struct diff_run *run)
{
	const char *event = diff_run_event(run);
	if (is_cpu_clock(event))
		return counted_cpu_ns(run);
	const struct profile_counter *counter = diff_run_counter(run, event);
	return counter && !counter->is_time && counter->running_share == 1 ? (double)counter->value : 0;
}

static double cpu_ns_of(const struct diff_run *run, struct run_facts facts)
{
	if (facts.cpu_ns > 0)
		return (double)facts.cpu_ns;
	if (counted_cpu_ns(run) > 0)
		return counted_cpu_ns(run);
	double cpu_ns = 0;
	vec_foreach(thread, &diff_run_profile(run)->threads)
		cpu_ns += (double)thread->cpu_ns;
	return cpu_ns;
}

struct diff_run diff_run_make(const char *name, const struct analysis *analysis, struct run_facts facts)
{
	const struct summary *summary = analysis->summary;
	const Hotasm__Trial *trial = summary->profile->trial;
	double weight = (double)summary->total.weight[summary->main_event];
	double squares = summary->total.squared_weights;
	bool is_cut = !time_selection_is_whole(&summary->time);
	const char *partial = why_partial(summary, facts);
	/* What was measured from outside includes the pauses and every phase. */
	if (is_cut || summary->profile->time.paused_ns > 0)
		facts.wall_ns = facts.cpu_ns = 0;
	struct diff_run run = {
		.name = name,
		.analysis = analysis,
		.samples = summary_samples(summary),
		.operations = facts.operations,
		.effective_samples = squares > 0 ? MAX(weight * weight / squares, 1) : 1,
		.why_partial = partial,
		.is_timed = facts.cpu_ns > 0,
		.is_other_work = facts.is_other_work,
		.is_fork = trial->operations > 0,
		.is_filtered = is_cut || view_selects_threads(summary->view),
	};
	/* The saved operations are those of the whole trial, as it was meant to run. */
	if (run.operations == 0 && !is_cut && !was_cut_short(trial))
		run.operations = trial->operations;

	run.totals[COST_FROM_SAMPLES] = sampled_total(summary);
	run.totals[COST_FROM_COUNTER] = counted_total(&run);
	if (!summary->time.has_window)
		run.total_wall_ns = (double)(facts.wall_ns ?: summary->time.duration_ns);
	if (!is_cut)
		run.total_cpu_ns = cpu_ns_of(&run, facts);
	if (!run.is_filtered && is_cpu_clock(diff_run_event(&run)))
		run.totals[COST_FROM_CPU_TIME] = run.total_cpu_ns;
	return run;
}
