#include "client/render/diff/diff_tables.h"

#include <math.h>

#include "client/render/diff/units.h"

/* A method with this share is listed even if it did not change, since its absence would be a puzzle. */
#define NOTABLE_SHARE 0.05
/* A JIT inlines dozens of lukewarm methods differently in every run. Those with less than this are not listed for it.
 */
#define NOTABLE_INLINED_SHARE 0.01

const char *const diff_side_names[2] = { "before", "after" };

/* A side's mean, and the standard deviation of its runs. */
static char *describe_mean(const struct cost *cost, const struct ratio *ratio, int side, bool is_time)
{
	char *mean = units_amount(ratio->values[side], is_time);
	if (cost->run_counts[side] < 2 || ratio->values[side] == 0)
		return mean;
	_cleanup_free_ char *alone = mean;
	double percent = 100 * ratio->deviations[side] / ratio->values[side];
	bool has_decimal = percent < 9.95;
	return xasprintf("%s %s±%.*f%%", alone, has_decimal ? "" : " ", has_decimal, percent);
}

static struct diff_row *add_total(struct diff_table *table, const struct cost *cost, const char *name,
				  const struct ratio *ratio, bool is_time)
{
	struct diff_row row = { .name = xstrdup(name), .word = "", .ratio = ratio };
	for (int side = 0; side < 2; side++)
		row.figures[side] = describe_mean(cost, ratio, side, is_time);
	if (ratio->ratio > 0) {
		row.figures[2] = units_ratio(ratio->ratio);
		row.figures[3] = ratio->has_interval ? units_interval(ratio->low, ratio->high) : NULL;
	}
	return vec_add(&table->rows, row);
}

static void make_totals(const struct cost *cost, struct diff_table *table)
{
	bool has_interval = cost->total.has_interval || cost->wall_ns.has_interval;
	*table = (struct diff_table){ cost->basis == COST_PER_OPERATION ? "Each operation" : "Each run",
				      { "before", "after", "ratio", has_interval ? "95% interval" : NULL } };
	bool is_cpu_time = cost->total.is_known && cost->source == COST_FROM_CPU_TIME;
	if (cost->total.is_known) {
		struct diff_row *row =
			add_total(table, cost, is_cpu_time ? "CPU time" : cost->event, &cost->total, cost->is_time);
		row->is_name_untrusted = !is_cpu_time;
		row->word = "the cost";
	}
	if (cost->cpu_ns.is_known && !is_cpu_time)
		add_total(table, cost, "CPU time", &cost->cpu_ns, true);
	if (cost->wall_ns.is_known)
		add_total(table, cost, "wall time", &cost->wall_ns, true);
	vec_foreach(counter, &cost->counters)
		if (cost->source != COST_FROM_COUNTER || !streq(counter->name, cost->event))
			add_total(table, cost, counter->name, &counter->ratio, counter->is_time)->is_name_untrusted =
				true;
}

static void set_figures(const struct cost *cost, const struct change *change, struct diff_row *row)
{
	if (cost->basis == COST_UNKNOWN) {
		row->figures[0] = xasprintf("%.2f%%", 100 * change->shares[0]);
		row->figures[1] = xasprintf("%.2f%%", 100 * change->shares[1]);
		row->figures[2] = xasprintf("%+.2f", change_points(change));
		double cpu_ns = change->cpu_ns[1] - change->cpu_ns[0];
		row->figures[3] = isnan(cpu_ns) ? xstrdup("-") : xasprintf("%+.1f", cpu_ns / NS_PER_MS);
		return;
	}
	const double *costs = change->costs;
	row->figures[0] = units_amount(costs[0], cost->is_time);
	row->figures[1] = units_amount(costs[1], cost->is_time);
	row->figures[2] = units_difference(costs[1] - costs[0], cost->is_time);
	if (costs[0] > 0 && costs[1] > 0)
		row->figures[3] = units_ratio(costs[1] / costs[0]);
}

static void set_word(const struct cost *cost, const struct change *change, struct diff_row *row)
{
	bool has_cost = cost->basis != COST_UNKNOWN;
	const double *values = has_cost ? change->costs : change->shares;
	if (change->is_noise) {
		row->tone = VERDICT_SAME;
		row->word = "noise";
	} else if (values[1] > values[0]) {
		row->tone = VERDICT_SLOWER;
		row->word = has_cost ? "more" : "hotter";
	} else {
		row->tone = VERDICT_FASTER;
		row->word = has_cost ? "less" : "colder";
	}
}

static void set_note(const struct inlining_note *note, struct short_names *names, struct diff_row *row)
{
	static const char *const phrases[] = {
		[INLINING_NOW_INLINED] = "now inlined into",
		[INLINING_NO_LONGER_INLINED] = "no longer inlined into",
		[INLINING_NOW_INLINES] = "now inlines",
		[INLINING_NO_LONGER_INLINES] = "no longer inlines",
	};
	if (note->change == INLINING_SAME)
		return;
	row->note = phrases[note->change];
	row->note_method = short_names_get(names, note->other);
	bool is_inlined_after = note->change == INLINING_NOW_INLINED || note->change == INLINING_NOW_INLINES;
	const char *doubt = is_inlined_after ? ", unless the call was removed" : ", unless the call is new";
	doubt = note->is_inferred ? doubt : "";
	row->note_end = note->more ? xasprintf(" and %u more%s", note->more, doubt) : xstrdup(doubt);
}

struct diff_row diff_row_of(const struct cost *cost, const struct change *change)
{
	struct diff_row row = { .change = change };
	set_figures(cost, change, &row);
	set_word(cost, change, &row);
	return row;
}

void diff_row_clear(struct diff_row *row)
{
	free(row->name);
	free(row->note_end);
	for (size_t i = 0; i < MAX_FIGURES; i++)
		free(row->figures[i]);
}

static void add_change(struct diff_table *table, const struct cost *cost, struct short_names *names,
		       const struct change *change)
{
	const char *method = short_names_get(names, change->name);
	struct diff_row row = diff_row_of(cost, change);
	row.name = change->place ? xasprintf("%s (%s)", method, change->place) : xstrdup(method);
	row.is_name_untrusted = true;
	set_note(&change->inlining, names, &row);
	vec_add(&table->rows, row);
}

/* The changes that one row stands for. */
struct fold {
	struct change sum;
	size_t count;
};

static void fold_in(struct fold *fold, const struct change *change)
{
	fold->count++;
	for (int side = 0; side < 2; side++) {
		fold->sum.shares[side] += change->shares[side];
		fold->sum.cpu_ns[side] += change->cpu_ns[side];
		fold->sum.costs[side] += change->costs[side];
	}
}

static void add_fold(struct diff_table *table, const struct cost *cost, const struct fold *fold, const char *what)
{
	if (fold->count == 0)
		return;
	struct diff_row row = { .word = "", .tone = VERDICT_SAME };
	row.name = xasprintf("(%zu %s)", fold->count, what);
	set_figures(cost, &fold->sum, &row);
	vec_add(&table->rows, row);
}

static bool is_notable(const struct change *change, const struct cost *cost)
{
	if (!change->is_noise)
		return true;
	if (change->inlining.change != INLINING_SAME && change->inlining.share >= NOTABLE_INLINED_SHARE)
		return true;
	if (change->place)
		return false;
	if (cost->basis == COST_UNKNOWN)
		return MAX(change->shares[0], change->shares[1]) >= NOTABLE_SHARE;
	return MAX(change->costs[0], change->costs[1]) >=
	       NOTABLE_SHARE * MAX(cost->total.values[0], cost->total.values[1]);
}

/* Which rows a table lists, and how. */
struct listed {
	const struct cost *cost;
	struct short_names *names;
	size_t top;
	bool has_all; /* and not only the notable ones */
};

static struct diff_table make_changes(const char *title, const change_vec *changes, const struct listed *listed)
{
	const struct cost *cost = listed->cost;
	bool has_cost = cost->basis != COST_UNKNOWN;
	struct diff_table table = {
		title, { "before", "after", has_cost ? "change" : "points", has_cost ? "ratio" : "CPU ms" }
	};
	struct fold changed = { 0 }, noise = { 0 };
	vec_foreach(change, changes) {
		if ((listed->has_all || is_notable(change, cost)) && table.rows.count < listed->top)
			add_change(&table, cost, listed->names, change);
		else
			fold_in(change->is_noise ? &noise : &changed, change);
	}
	add_fold(&table, cost, &changed, "more that changed");
	add_fold(&table, cost, &noise, noise.count == 1 ? "within its noise" : "that are each within their noise");
	return table;
}

static bool has_changed(const change_vec *changes)
{
	return changes->count > 0 && !changes->items[0].is_noise;
}

/* Whether a line that would be listed lies outside the user's own code, so that the own lines do not show it. */
static bool lines_say_more(const struct diff *diff, size_t top)
{
	_cleanup_(map_clear) struct map own = { 0 };
	vec_foreach(change, &diff->own_lines)
		map_put(&own, (uintptr_t)change->place, 0, 1);
	for (size_t i = 0; i < MIN(diff->lines.count, top) && !diff->lines.items[i].is_noise; i++)
		if (!map_get(&own, (uintptr_t)diff->lines.items[i].place, 0))
			return true;
	return false;
}

bool diff_is_diffuse(const struct diff *diff)
{
	const struct ratio *total = &diff->cost.total;
	enum verdict verdict = ratio_verdict(total);
	double unexplained = 0;
	vec_foreach(change, &diff->methods)
		if (change->is_noise)
			unexplained += change->costs[1] - change->costs[0];
	return (verdict == VERDICT_FASTER || verdict == VERDICT_SLOWER) &&
	       fabs(unexplained) > fabs(total->values[1] - total->values[0]) / 2;
}

/* Without stacks, a line seems to get slower when a library's function is inlined into it. */
static const char *own_lines_title(const struct diff *diff)
{
	bool has_stacks = diff->sides[0]->summary->profile->has_stacks && diff->sides[1]->summary->profile->has_stacks;
	return has_stacks ? "Own Lines" : "Own Lines without Their Calls";
}

void diff_tables_make(const struct diff *diff, struct short_names *names, size_t top,
		      struct diff_table ret[TABLE_COUNT])
{
	struct listed listed = { &diff->cost, names, top };
	memset(ret, 0, TABLE_COUNT * sizeof(*ret));
	make_totals(&diff->cost, &ret[TABLE_TOTALS]);
	ret[TABLE_METHODS] = make_changes("Methods", &diff->methods, &listed);
	if (diff_is_diffuse(diff))
		ret[TABLE_SOURCES] = make_changes("Sources", &diff->origins, &listed);
	bool has_own_lines = has_changed(&diff->own_lines);
	if (has_own_lines)
		ret[TABLE_OWN_LINES] = make_changes(own_lines_title(diff), &diff->own_lines, &listed);
	if (has_changed(&diff->lines) && (!has_own_lines || lines_say_more(diff, top)))
		ret[TABLE_LINES] = make_changes("Lines", &diff->lines, &listed);
}

void diff_tables_make_all(const struct diff *diff, struct short_names *names, size_t top,
			  struct diff_table ret[TABLE_COUNT])
{
	struct listed listed = { &diff->cost, names, top, true };
	make_totals(&diff->cost, &ret[TABLE_TOTALS]);
	ret[TABLE_METHODS] = make_changes("Methods", &diff->methods, &listed);
	ret[TABLE_SOURCES] = make_changes("Sources", &diff->origins, &listed);
	ret[TABLE_OWN_LINES] = make_changes(own_lines_title(diff), &diff->own_lines, &listed);
	ret[TABLE_LINES] = make_changes("Lines", &diff->lines, &listed);
}

void diff_tables_clear(struct diff_table tables[TABLE_COUNT])
{
	for (size_t kind = 0; kind < TABLE_COUNT; kind++) {
		vec_foreach(row, &tables[kind].rows)
			diff_row_clear(row);
		vec_free(&tables[kind].rows);
	}
}

char *diff_side_size(const struct diff *diff, int side)
{
	size_t runs = diff->runs[side].count;
	uint64_t samples = diff->samples[side];
	return xasprintf("%zu run%s, %" PRIu64 " sample%s", runs, runs == 1 ? "" : "s", samples,
			 samples == 1 ? "" : "s");
}

const char *diff_warning_side(const struct diff *diff, int side, const struct report_warning *warning)
{
	vec_foreach(other, &diff->side_warnings[!side])
		if (streq(other->message, warning->message))
			return side == 0 ? "both" : NULL;
	return diff_side_names[side];
}

static char *write_cost(const void *context, double value)
{
	const struct cost *cost = context;
	return units_amount(value, cost->is_time);
}

struct cost_writer diff_cost_writer(const struct diff *diff)
{
	return (struct cost_writer){ write_cost, &diff->cost };
}
