#include "client/analysis/diff/cost.h"

#include <math.h>

#include "client/analysis/counter_ratios.h"
#include "client/analysis/diff/statistics.h"

/* A run is not called disturbed for less than this fraction of its cost, however alike the others are. */
#define LEAST_DISTURBANCE 0.05

/* What no sample stands for gets a row if it is this share of a side's cost, or if its share changes by half as much.
 * Less is shared among the other rows. */
#define LEAST_UNSAMPLED_SHARE 0.10

/* The kernel's account of a command lacks the children that nobody waited for. It is not used if the samples add up to
 * this many times as much. Less can be time that the hypervisor took, which a CPU clock counts and the account omits.
 */
#define MOST_SAMPLED_OVER_ACCOUNTED 1.25

/* The samples of a run can be this many short of its CPU time, or over it, for no other reason than their period. */
#define SLACK_SAMPLES 3

/* Two measures disagree if their ratios are this far apart, and further than their noise. */
#define LEAST_DISAGREEMENT 0.10
#define LEAST_DISAGREEMENT_OF_SINGLE_RUNS 0.25

/* Reads one figure of a run. `context` is what ratio_of() was given. */
typedef double (*figure_of)(const struct cost *cost, const struct diff_run *run, const void *context);

static double field_of(const struct cost *cost, const struct diff_run *run, const void *offset)
{
	return *(const double *)((const char *)run + *(const size_t *)offset);
}

#define FIELD(name) field_of, (&(size_t){ offsetof(struct diff_run, name) })

/* `least_reach` is the least distance from the ratio to the ends of its interval, as a logarithm. */
static struct ratio ratio_of(const struct cost *cost, const diff_run_vec runs[2], figure_of figure, const void *context,
			     double least_reach)
{
	struct ratio ratio = { .is_known = true, .least = { INFINITY, INFINITY } };
	double_vec values[2] = { 0 };
	for (int side = 0; side < 2; side++) {
		vec_foreach(run, &runs[side]) {
			if (run->is_disturbed)
				continue;
			double value = *vec_add(&values[side], figure(cost, run, context));
			ratio.least[side] = fmin(ratio.least[side], value);
			ratio.most[side] = fmax(ratio.most[side], value);
		}
		ratio.values[side] = statistics_mean(&values[side]);
		ratio.deviations[side] = statistics_deviation(&values[side]);
	}
	if (ratio.values[0] > 0 && ratio.values[1] > 0) {
		struct estimate logarithm = statistics_log_ratio(values, cost->is_paired);
		double factor = exp(fmax(statistics_reach(logarithm), least_reach));
		ratio.has_interval = logarithm.degrees > 0;
		ratio.ratio = ratio.values[1] / ratio.values[0];
		ratio.low = ratio.ratio / factor;
		ratio.high = ratio.ratio * factor;
	}
	vec_free(&values[0]);
	vec_free(&values[1]);
	return ratio;
}

/* Whether both runs of each pair started before either run of the next. */
static bool ran_in_turn(const diff_run_vec runs[2])
{
	uint64_t latest_ns = 0;
	for (size_t i = 0; i < runs[0].count; i++) {
		uint64_t first_ns = diff_run_profile(&runs[0].items[i])->trial->started_unix_ns;
		uint64_t second_ns = diff_run_profile(&runs[1].items[i])->trial->started_unix_ns;
		if (first_ns == second_ns || MIN(first_ns, second_ns) <= latest_ns)
			return false;
		latest_ns = MAX(first_ns, second_ns);
	}
	return true;
}

static void choose_basis(struct cost *cost, const diff_run_vec runs[2])
{
	const struct diff_run *partial = diff_run_find(runs, it->why_partial);
	const struct diff_run *uncounted = diff_run_find(runs, it->operations == 0);
	if (!uncounted || !partial) {
		cost->basis = uncounted ? COST_PER_RUN : COST_PER_OPERATION;
		cost->unit = xasprintf("%s/%s", cost->is_time ? "ns" : cost->event, uncounted ? "run" : "op");
		return;
	}
	const struct diff_run *culprit = diff_run_find(runs, it->why_partial && it->operations == 0) ?: partial;
	if (culprit->is_other_work) {
		cost->why_unknown = xstrdup("No cost is known, because two phases need not have done the same work. "
					    "Say how much each did with --operations A,B (1,1 for the same).");
		return;
	}
	cost->why_unknown = xasprintf(
		"No cost is known, because %s %s. Profile whole runs, with \"hotasmctl compare\" or \"hotasmctl run\", "
		"or say how much work each side did with --operations A,B (1,1 for the same).",
		culprit->name, culprit->why_partial);
}

/* Whether the totals of one source exceed those of another by a factor on either side, beyond the samples' slack. */
static bool source_exceeds(const diff_run_vec runs[2], enum cost_source source, double factor, enum cost_source other)
{
	for (int side = 0; side < 2; side++) {
		double excess = 0;
		vec_foreach(run, &runs[side]) {
			double period = run->totals[COST_FROM_SAMPLES] / run->effective_samples;
			excess += run->totals[source] - factor * run->totals[other] - SLACK_SAMPLES * period;
		}
		if (excess > 0)
			return true;
	}
	return false;
}

/* The most exact source that every run has, since two sources differ by more than many a change. */
static enum cost_source choose_source(const diff_run_vec runs[2])
{
	bool has_cpu_time = !diff_run_find(runs, it->totals[COST_FROM_CPU_TIME] == 0);
	if (has_cpu_time && diff_run_find(runs, it->totals[COST_FROM_SAMPLES] == 0))
		return COST_FROM_CPU_TIME;
	if (source_exceeds(runs, COST_FROM_SAMPLES, MOST_SAMPLED_OVER_ACCOUNTED, COST_FROM_CPU_TIME))
		has_cpu_time = false;
	if (has_cpu_time && !diff_run_find(runs, !it->is_timed))
		return COST_FROM_CPU_TIME;
	if (!diff_run_find(runs, it->totals[COST_FROM_COUNTER] == 0))
		return COST_FROM_COUNTER;
	/* A profile's own CPU time is read only now and then, so it is the better only where the samples miss much. */
	if (has_cpu_time &&
	    source_exceeds(runs, COST_FROM_CPU_TIME, 1 / (1 - LEAST_UNSAMPLED_SHARE), COST_FROM_SAMPLES))
		return COST_FROM_CPU_TIME;
	return COST_FROM_SAMPLES;
}

static double divisor_of(const struct cost *cost, const struct diff_run *run)
{
	return cost->basis == COST_PER_OPERATION ? (double)run->operations : 1;
}

static void complete_run(const struct cost *cost, struct diff_run *run)
{
	double divisor = divisor_of(cost, run);
	run->cost = run->totals[cost->source] / divisor;
	run->wall_ns = run->total_wall_ns / divisor;
	run->cpu_ns = run->total_cpu_ns / divisor;
}

/* How far sampling alone can move the logarithm of the ratio. The spread between runs includes the sampling error, so
 * where there is one, this only keeps runs that happen to have the same count from looking exact: each side may be off
 * by a sample. */
static double sampling_reach(const struct cost *cost, const diff_run_vec runs[2])
{
	if (cost->source != COST_FROM_SAMPLES)
		return 0;
	double one_sample = 0;
	for (int side = 0; side < 2; side++)
		vec_foreach(run, &runs[side])
			one_sample += 1 / run->effective_samples / (double)runs[side].count;
	return runs[0].count + runs[1].count > 2 ? one_sample : STATISTICS_NORMAL_REACH * sqrt(one_sample);
}

static void leave_out_disturbed_pair(diff_run_vec runs[2], double least, warning_vec *warnings)
{
	_cleanup_vec_ double_vec logarithms = { 0 };
	for (size_t i = 0; i < runs[0].count; i++)
		vec_add(&logarithms, log(runs[1].items[i].cost / runs[0].items[i].cost));
	size_t index = statistics_outlier(&logarithms, least);
	if (index == logarithms.count)
		return;
	struct diff_run *before = &runs[0].items[index], *after = &runs[1].items[index];
	before->is_disturbed = after->is_disturbed = true;
	warnings_add(
		warnings, "disturbed-run",
		"Pair %zu of the runs is left out: its ratio of %.2f lies far from those of the other %zu. If that "
		"recurs, it may be the program's own doing: use more runs.",
		index + 1, after->cost / before->cost, logarithms.count - 1);
}

static void leave_out_disturbed_run(diff_run_vec *runs, double least, warning_vec *warnings)
{
	_cleanup_vec_ double_vec logarithms = { 0 };
	vec_foreach(run, runs)
		vec_add(&logarithms, log(run->cost));
	size_t index = statistics_outlier(&logarithms, least);
	if (index == logarithms.count)
		return;
	struct diff_run *run = &runs->items[index];
	run->is_disturbed = true;
	double others = (double)logarithms.count - 1;
	double usual = exp((statistics_mean(&logarithms) * (others + 1) - log(run->cost)) / others);
	warnings_add(warnings, "disturbed-run",
		     "%s is left out: it cost %.2f times as much as the other %zu runs of its side. If that recurs, it "
		     "may be the program's own doing: use more runs.",
		     run->name, run->cost / usual, logarithms.count - 1);
}

/* One run that a neighbour disturbed would widen the interval until it hid a real change. But forks are all kept: one
 * that differs shows a choice of the JIT compiler, which the benchmark's score includes. */
static void leave_out_disturbed(const struct cost *cost, diff_run_vec runs[2], warning_vec *warnings)
{
	if (diff_run_find(runs, it->is_fork))
		return;
	double least = fmax(LEAST_DISTURBANCE, sampling_reach(cost, runs));
	if (cost->is_paired) {
		leave_out_disturbed_pair(runs, least, warnings);
		return;
	}
	for (int side = 0; side < 2; side++)
		leave_out_disturbed_run(&runs[side], least, warnings);
}

/* What is left out may be the program's own doing, or may have left the others more alike than runs really are. So the
 * interval must also hold the ratio of all runs. */
static void allow_for_disturbed(struct ratio *total, const diff_run_vec runs[2])
{
	if (!diff_run_find(runs, it->is_disturbed))
		return;
	double means[2] = { 0 };
	for (int side = 0; side < 2; side++)
		vec_foreach(run, &runs[side])
			means[side] += run->cost / (double)runs[side].count;
	total->low = fmin(total->low, means[1] / means[0]);
	total->high = fmax(total->high, means[1] / means[0]);
}

static double sampled_of(const struct cost *cost, const struct diff_run *run, const void *unused)
{
	return fmin(run->cost, run->totals[COST_FROM_SAMPLES] / divisor_of(cost, run));
}

double cost_sampled(const struct cost *cost, const struct diff_run *run)
{
	return cost->has_unsampled_part ? sampled_of(cost, run, NULL) : run->cost;
}

static void find_unsampled_part(struct cost *cost, const diff_run_vec runs[2])
{
	struct ratio sampled = ratio_of(cost, runs, sampled_of, NULL, 0);
	double before = 1 - sampled.values[0] / cost->total.values[0];
	double after = 1 - sampled.values[1] / cost->total.values[1];
	cost->has_unsampled_part = sampled.least[0] == 0 || sampled.least[1] == 0 ||
				   fmax(before, after) >= LEAST_UNSAMPLED_SHARE ||
				   fabs(after - before) >= LEAST_UNSAMPLED_SHARE / 2;
	memcpy(cost->sampled, cost->has_unsampled_part ? sampled.values : cost->total.values, sizeof(cost->sampled));
}

static double counter_of(const struct cost *cost, const struct diff_run *run, const void *name)
{
	return (double)diff_run_counter(run, name)->value / divisor_of(cost, run);
}

static struct counter_ratio quotient_in(const struct diff_run *run, const char *numerator)
{
	return counter_ratio_of(diff_run_profile(run), diff_run_counter(run, numerator));
}

static double quotient_of(const struct cost *cost, const struct diff_run *run, const void *numerator)
{
	return quotient_in(run, numerator).value;
}

static void compare_counter(struct cost *cost, const diff_run_vec runs[2], const struct profile_counter *counter)
{
	const char *name = counter->name;
	if (diff_run_find(runs, !diff_run_counter(it, name)))
		return;
	vec_add(&cost->counters, { name, counter->is_time, .ratio = ratio_of(cost, runs, counter_of, name, 0) });
	const char *quotient = quotient_in(&runs[0].items[0], name).name;
	if (quotient && !diff_run_find(runs, !streq(quotient_in(it, name).name ?: "", quotient)))
		vec_add(&cost->counters,
			{ quotient, .is_quotient = true, .ratio = ratio_of(cost, runs, quotient_of, name, 0) });
}

static double over_cpu_time(const struct cost *cost, const struct diff_run *run, const void *offset)
{
	return field_of(cost, run, offset) / run->cpu_ns;
}

/* Whether a figure, which is the field at `offset` of each run, changed otherwise than the CPU time did. */
static bool disagrees_with_cpu_time(const struct cost *cost, const diff_run_vec runs[2], const struct ratio *ratio,
				    size_t offset)
{
	if (!ratio->is_known || !cost->cpu_ns.is_known)
		return false;
	struct ratio gap = ratio_of(cost, runs, over_cpu_time, &offset, 0);
	double least = gap.has_interval ? LEAST_DISAGREEMENT : LEAST_DISAGREEMENT_OF_SINGLE_RUNS;
	return ratio_verdict(&gap) != VERDICT_SAME && fabs(log(ratio->ratio / cost->cpu_ns.ratio)) >= log(1 + least);
}

static void compare_times(struct cost *cost, const diff_run_vec runs[2], warning_vec *warnings)
{
	if (!diff_run_find(runs, it->wall_ns == 0))
		cost->wall_ns = ratio_of(cost, runs, FIELD(wall_ns), 0);
	if (!diff_run_find(runs, it->cpu_ns == 0))
		cost->cpu_ns = ratio_of(cost, runs, FIELD(cpu_ns), 0);

	if (disagrees_with_cpu_time(cost, runs, &cost->wall_ns, offsetof(struct diff_run, wall_ns)))
		warnings_add(
			warnings, "wall-disagrees",
			"Wall time and CPU time disagree: after takes %.2f times the wall time, but %.2f times the CPU "
			"time. It %s%s",
			cost->wall_ns.ratio, cost->cpu_ns.ratio,
			cost->wall_ns.ratio > cost->cpu_ns.ratio ? "waited more, or ran less in parallel."
								 : "waited less, or ran more in parallel.",
			streq(cost->event, "wall") ? "" : " The cost leaves waiting out: --event wall includes it.");

	/* Cycles are the default event, and are read as time. */
	if (streq(cost->event, "cycles") && !runs[0].items[0].is_filtered &&
	    disagrees_with_cpu_time(cost, runs, &cost->total, offsetof(struct diff_run, cost)))
		warnings_add(
			warnings, "cpu-disagrees",
			"Cycles and CPU time disagree: after takes %.2f times the cycles, but %.2f times the CPU time. "
			"The clock's speed changed, or time went where cycles were not counted, such as the kernel. "
			"With --event cpu-clock the cost is time.",
			cost->total.ratio, cost->cpu_ns.ratio);
}

void cost_find(diff_run_vec runs[2], bool is_interleaved, warning_vec *warnings, struct cost *ret)
{
	const struct summary *first = runs[0].items[0].analysis->summary;
	*ret = (struct cost){
		.source = choose_source(runs),
		.is_time = first->profile->events[first->main_event].is_time,
		.event = diff_run_event(&runs[0].items[0]),
		.run_counts = { runs[0].count, runs[1].count },
		.is_paired = runs[0].count == runs[1].count && (is_interleaved || ran_in_turn(runs)),
	};
	choose_basis(ret, runs);
	if (ret->basis == COST_UNKNOWN)
		return;
	for (int side = 0; side < 2; side++)
		vec_foreach(run, &runs[side])
			complete_run(ret, run);
	leave_out_disturbed(ret, runs, warnings);
	ret->total = ratio_of(ret, runs, FIELD(cost), sampling_reach(ret, runs));
	allow_for_disturbed(&ret->total, runs);
	find_unsampled_part(ret, runs);
	vec_foreach(counter, &first->profile->counters)
		compare_counter(ret, runs, counter);
	compare_times(ret, runs, warnings);
}

void cost_clear(struct cost *cost)
{
	free(cost->unit);
	free(cost->why_unknown);
	vec_free(&cost->counters);
}
