#include "client/analysis/diff/changes.h"

#include <math.h>

#include "client/analysis/diff/statistics.h"
#include "client/analysis/inlining/line_totals.h"

/* A change is noise unless it exceeds this many standard deviations of the sampling error, and this many percentage
 * points of the whole. A diff tests hundreds of rows, so the usual two deviations would flag some by chance. The floor
 * in points allows for samples that are not quite independent. With several runs, it must exceed their spread too. */
#define DEVIATIONS 4.0
#define SMALLEST_POINTS 0.5

/* Some of a row's samples in one run. */
struct part {
	int side;
	size_t run; /* counts only the runs that were not disturbed */
	uint64_t samples;
	double share, cost, cpu_ns;
	double squared_weights; /* in units of the run's mean sample weight, so the samples if the weights are equal */
};

struct row {
	struct change change;
	VEC(struct part) parts;
	bool is_approximate;
};

struct tally {
	const struct changes_input *input;
	VEC(struct row) rows;
	struct map index; /* name and place -> 1 + index in `rows` */
	size_t run_counts[2];
	double samples[2], squared_weights; /* of the whole runs */

	/* The run that is being added, and all its samples. */
	const struct diff_run *run;
	struct part whole;

	/* Those of changes_of_parts() that are still to be added. */
	const struct change_part *given_parts;
	size_t given_count;
};

static double cpu_ns_of(const struct summary *summary)
{
	if (summary->profile->events[summary->main_event].is_time)
		return (double)summary->total.weight[summary->main_event];
	if (summary->time.has_other_phases || (summary->time.has_window && summary->view->last_ns))
		return NAN;
	double cpu_ns = 0;
	vec_foreach(row, &summary->threads.rows)
		cpu_ns += (double)profile_thread(summary->profile, row->key[0])->cpu_ns;
	return cpu_ns;
}

static struct row *row_of(struct tally *tally, struct change identity)
{
	uint64_t found = map_get(&tally->index, (uintptr_t)identity.name, (uintptr_t)identity.place);
	if (found)
		return &tally->rows.items[found - 1];
	map_put(&tally->index, (uintptr_t)identity.name, (uintptr_t)identity.place, tally->rows.count + 1);
	return vec_add(&tally->rows, { identity });
}

static const char *intern(const struct tally *tally, const char *text)
{
	return string_table_get(tally->input->places, string_table_add(tally->input->places, text));
}

static struct row *named_row(struct tally *tally, const char *name)
{
	return row_of(tally, (struct change){ intern(tally, name) });
}

static struct change method_identity(const struct tally *tally, uint32_t method)
{
	uint32_t key = function_keys_get(tally->input->keys, diff_run_profile(tally->run), method);
	return (struct change){ .name = function_keys_name(tally->input->keys, key), .key = key };
}

static struct row *line_row(struct tally *tally, uint32_t method, uint32_t file, uint32_t line)
{
	const struct profile *profile = diff_run_profile(tally->run);
	_cleanup_free_ char *place = xasprintf("%s:%u", base_name(profile_string(profile, file)),
					       function_keys_line(tally->input->keys, profile, method, file, line));
	struct change identity = method_identity(tally, method);
	identity.place = intern(tally, place);
	return row_of(tally, identity);
}

static void add_samples(const struct tally *tally, struct row *row, const struct totals *totals)
{
	const struct summary *summary = tally->run->analysis->summary;
	struct part part = tally->whole;
	part.samples = totals->samples[summary->main_event];
	part.share = totals_share(totals, &summary->total, summary->main_event);
	part.cost *= part.share;
	part.cpu_ns *= part.share;
	/* The call tree, and so an own line, keeps no squares. Its samples are taken to be as unequal as all are. */
	bool has_squares = totals->squared_weights > 0;
	part.squared_weights *= has_squares ? totals->squared_weights / summary->total.squared_weights : part.share;
	vec_add(&row->parts, part);
}

static void add_unsampled(struct tally *tally)
{
	if (!tally->input->cost->has_unsampled_part)
		return;
	struct row *row = named_row(tally, CHANGE_UNSAMPLED);
	vec_add(&row->parts, { tally->whole.side, tally->whole.run, .cost = tally->run->cost - tally->whole.cost });
}

static void add_runs(struct tally *tally, void (*add_run)(struct tally *tally))
{
	for (int side = 0; side < 2; side++) {
		vec_foreach(run, &tally->input->runs[side]) {
			if (run->is_disturbed)
				continue;
			const struct summary *summary = run->analysis->summary;
			double samples = (double)summary->total.samples[summary->main_event];
			tally->run = run;
			tally->whole = (struct part){ .side = side,
						      .run = tally->run_counts[side]++,
						      .cost = cost_sampled(tally->input->cost, run),
						      .cpu_ns = cpu_ns_of(summary),
						      .squared_weights = samples * samples / run->effective_samples };
			tally->samples[side] += samples;
			tally->squared_weights += tally->whole.squared_weights;
			add_run(tally);
		}
	}
}

/* The standard error that sampling gives the difference of a row's shares: that of a test of two proportions, for
 * samples of unequal weight. A share p that is a ratio of sums of weights has a variance in proportion to (1-p)^2 times
 * the squared weights inside it, plus p^2 times those outside. With equal weights, this is the usual
 * p(1-p)(1/before + 1/after). */
static double share_error(const struct tally *tally, const struct row *row)
{
	const double *samples = tally->samples, *shares = row->change.shares;
	if (samples[0] == 0 || samples[1] == 0)
		return 0;
	double pooled = (shares[0] * samples[0] + shares[1] * samples[1]) / (samples[0] + samples[1]), inside = 0;
	vec_foreach(part, &row->parts)
		inside += part->squared_weights;
	double outside = fmax(tally->squared_weights - inside, 0);
	return sqrt(((1 - pooled) * (1 - pooled) * inside + pooled * pooled * outside) / (samples[0] * samples[1]));
}

/* Whether the spread between the runs explains the change of a row's cost, or else of its share. */
static bool is_within_spread(const struct tally *tally, const struct row *row, bool is_of_cost)
{
	double_vec values[2] = { 0 };
	for (int side = 0; side < 2; side++)
		vec_at(&values[side], tally->run_counts[side] - 1);
	vec_foreach(part, &row->parts)
		values[part->side].items[part->run] += is_of_cost ? part->cost : part->share;
	struct estimate difference = statistics_difference(values, tally->input->cost->is_paired);
	vec_free(&values[0]);
	vec_free(&values[1]);
	return statistics_may_be_zero(difference);
}

static bool is_share_noise(const struct tally *tally, const struct row *row)
{
	double points = fabs(change_points(&row->change));
	if (points < SMALLEST_POINTS || points / 100 <= DEVIATIONS * share_error(tally, row))
		return true;
	return is_within_spread(tally, row, false);
}

static bool is_cost_noise(const struct tally *tally, const struct row *row)
{
	const struct cost *cost = tally->input->cost;
	const double *costs = row->change.costs, *totals = cost->total.values;
	double difference = fabs(costs[1] - costs[0]);
	double reach = DEVIATIONS * share_error(tally, row) * sqrt(cost->sampled[0] * cost->sampled[1]);
	/* With one run a side, no spread brings in the sampling error of the total. */
	if (!cost->total.has_interval) {
		double total_reach = log(cost->total.high / cost->total.ratio) * sqrt(costs[0] * costs[1]);
		reach = sqrt(reach * reach + total_reach * total_reach); /* hypot() would need glibc 2.35 */
	}
	if (difference < SMALLEST_POINTS / 100 * fmax(totals[0], totals[1]) || difference <= reach)
		return true;
	return is_within_spread(tally, row, true);
}

static struct change judge(const struct tally *tally, struct row *row)
{
	struct change *change = &row->change;
	vec_foreach(part, &row->parts) {
		double runs = (double)tally->run_counts[part->side];
		change->samples[part->side] += part->samples;
		change->shares[part->side] += part->share / runs;
		change->costs[part->side] += part->cost / runs;
		change->cpu_ns[part->side] += part->cpu_ns / runs;
	}
	change->is_share_noise = is_share_noise(tally, row);
	change->is_noise =
		tally->input->cost->basis == COST_UNKNOWN ? change->is_share_noise : is_cost_noise(tally, row);
	return *change;
}

static int compare_sizes(const struct change *x, const struct change *y, double x_size, double y_size)
{
	if (fabs(x_size) != fabs(y_size))
		return COMPARE(fabs(y_size), fabs(x_size));
	return strcmp(x->name, y->name) ?: strverscmp(x->place ?: "", y->place ?: "");
}

static int share_rank(const struct change *change)
{
	return change->is_share_noise ? 2 : change_points(change) < 0;
}

static int compare_shares(const void *a, const void *b)
{
	const struct change *x = a, *y = b;
	return share_rank(x) - share_rank(y) ?: compare_sizes(x, y, change_points(x), change_points(y));
}

static int compare_costs(const void *a, const void *b)
{
	const struct change *x = a, *y = b;
	return x->is_noise - y->is_noise ?: compare_sizes(x, y, x->costs[1] - x->costs[0], y->costs[1] - y->costs[0]);
}

void changes_sort_by_share(change_vec *changes)
{
	vec_sort(changes, compare_shares);
}

static void tally_clear(struct tally *tally)
{
	vec_foreach(row, &tally->rows)
		vec_free(&row->parts);
	vec_free(&tally->rows);
	map_clear(&tally->index);
}

static void tally_finish(struct tally *tally, change_vec *ret)
{
	vec_foreach(row, &tally->rows)
		if (row->parts.count > 0)
			vec_add(ret, judge(tally, row));
	vec_sort(ret, tally->input->cost->basis == COST_UNKNOWN ? compare_shares : compare_costs);
}

static void add_methods(struct tally *tally)
{
	vec_foreach(method, &tally->run->analysis->summary->methods.rows)
		add_samples(tally, row_of(tally, method_identity(tally, method->key[1])), &method->totals);
	add_unsampled(tally);
}

void changes_of_methods(const struct changes_input *input, change_vec *ret)
{
	_cleanup_(tally_clear) struct tally tally = { input };
	add_runs(&tally, add_methods);
	tally_finish(&tally, ret);
}

static void add_origins(struct tally *tally)
{
	const struct profile *profile = diff_run_profile(tally->run);
	vec_foreach(origin, &tally->run->analysis->summary->origins.rows)
		add_samples(tally, named_row(tally, profile_string(profile, origin->key[0])), &origin->totals);
	add_unsampled(tally);
}

void changes_of_origins(const struct changes_input *input, change_vec *ret)
{
	_cleanup_(tally_clear) struct tally tally = { input };
	add_runs(&tally, add_origins);
	tally_finish(&tally, ret);
}

static void add_lines(struct tally *tally)
{
	_cleanup_(line_totals_clear) struct line_totals totals;
	line_totals_find(tally->run->analysis->summary, &totals);
	vec_foreach(line, &totals.lines.exact.rows)
		add_samples(tally, line_row(tally, line->key[0], line->key[1], line->key[2]), &line->totals);
}

void changes_of_lines(const struct changes_input *input, change_vec *ret)
{
	_cleanup_(tally_clear) struct tally tally = { input };
	add_runs(&tally, add_lines);
	tally_finish(&tally, ret);
}

static void add_own_lines(struct tally *tally)
{
	const struct analysis *analysis = tally->run->analysis;
	size_t event = analysis->summary->main_event;
	_cleanup_(own_lines_clear) struct own_lines lines = { 0 };
	own_lines_find(&analysis->call_tree, analysis->own_code, &lines);
	vec_foreach(line, &lines.lines) {
		if (line->time.nearest.samples[event] == 0)
			continue;
		struct row *row = line_row(tally, line->method, line->file, line->line);
		row->is_approximate |= line->time.is_approximate;
		add_samples(tally, row, &line->time.nearest);
	}
	vec_foreach(stray, &lines.strays.rows)
		add_samples(tally, named_row(tally, CHANGE_NO_OWN_LINE), &stray->totals);
	add_unsampled(tally);
}

void changes_of_own_lines(const struct changes_input *input, change_vec *ret)
{
	_cleanup_(tally_clear) struct tally tally = { input };
	add_runs(&tally, add_own_lines);

	/* A line that is approximate in any run is given up in all, or it would seem to come or go. */
	struct row *rest = named_row(&tally, CHANGE_NO_OWN_LINE);
	bool has_exact_line = false;
	vec_foreach(row, &tally.rows) {
		has_exact_line |= row->change.place && !row->is_approximate;
		if (!row->is_approximate)
			continue;
		vec_append(&rest->parts, row->parts.items, row->parts.count);
		row->parts.count = 0;
	}
	if (has_exact_line)
		tally_finish(&tally, ret);
}

static void add_given_parts(struct tally *tally)
{
	size_t event = tally->run->analysis->summary->main_event;
	for (; tally->given_count > 0 && tally->given_parts->run == tally->run; tally->given_count--) {
		const struct change_part *part = tally->given_parts++;
		assert(part->row < tally->rows.count);
		struct totals totals = { 0 };
		totals.samples[event] = part->weight.samples;
		totals.weight[event] = part->weight.weight;
		add_samples(tally, &tally->rows.items[part->row], &totals);
	}
}

void changes_of_parts(const struct changes_input *input, const change_part_vec *parts, change_vec *rows)
{
	_cleanup_(tally_clear) struct tally tally = { input, .given_parts = parts->items, .given_count = parts->count };
	vec_foreach(change, rows)
		vec_add(&tally.rows, { *change });
	add_runs(&tally, add_given_parts);
	for (size_t i = 0; i < tally.rows.count; i++)
		rows->items[i] = judge(&tally, &tally.rows.items[i]);
}
