#include "client/analysis/diff/diff.h"

#include "client/analysis/inlining/line_totals.h"

/* A change is noise unless it exceeds this many standard deviations and this many percentage points. A diff tests
 * hundreds of rows, so the usual two deviations would flag some by chance. The floor in points allows for samples
 * that are not quite independent. */
#define DEVIATIONS 4.0
#define SMALLEST_POINTS 0.5

/* Interns a name without the "+0x..." address that the JVM gives a hidden class, such as a lambda's. The address
 * differs from run to run, and would keep the method from matching. */
static const char *stable_name(struct diff *diff, const char *name)
{
	_cleanup_free_ char *copy = xstrdup(name);
	char *address = strstr(copy, "+0x"),
	     *rest = address ? address + 3 + strspn(address + 3, "0123456789abcdef") : NULL;
	if (rest && starts_with(rest, "::"))
		memmove(address, rest, strlen(rest) + 1);
	return string_table_get(&diff->names, string_table_add(&diff->names, copy));
}

static double cpu_ns_of(const struct summary *summary, const struct totals *totals)
{
	if (summary->profile->events[summary->main_event].is_time)
		return (double)totals->weight[summary->main_event];
	double cpu_ns = 0;
	vec_foreach(row, &summary->threads.rows)
		cpu_ns += (double)profile_thread(summary->profile, row->key[0])->cpu_ns;
	return cpu_ns * totals_share(totals, &summary->total, summary->main_event);
}

/* Squared weights in units of the summary's mean sample weight. With equal weights, this is the number of samples. */
static double relative_squares(const struct summary *summary, const struct totals *totals)
{
	double samples = (double)summary->total.samples[summary->main_event];
	double weight = (double)summary->total.weight[summary->main_event];
	return weight > 0 ? totals->squared_weights * (samples / weight) * (samples / weight) : 0;
}

static void add(change_vec *changes, struct map *index, const struct summary *summary, int side, struct change key,
		const struct totals *totals)
{
	uint64_t found = map_get(index, (uintptr_t)key.name, (uintptr_t)key.place);
	struct change *change = found ? &changes->items[found - 1] : vec_add(changes, key);
	map_put(index, (uintptr_t)key.name, (uintptr_t)key.place, (uint64_t)(change - changes->items) + 1);
	change->samples[side] += totals->samples[summary->main_event];
	change->shares[side] += totals_share(totals, &summary->total, summary->main_event);
	change->cpu_ns[side] += cpu_ns_of(summary, totals);
	change->squared_weights += relative_squares(summary, totals);
}

static int rank_of(const struct change *change)
{
	return change->is_noise ? 2 : change_points(change) < 0;
}

static int compare_changes(const void *a, const void *b)
{
	const struct change *x = a, *y = b;
	double x_size = __builtin_fabs(change_points(x)), y_size = __builtin_fabs(change_points(y));
	if (rank_of(x) != rank_of(y))
		return rank_of(x) - rank_of(y);
	return x_size != y_size ? COMPARE(y_size, x_size) : strcmp(x->name, y->name);
}

/* A test of two proportions, for samples of unequal weight. A share p that is a ratio of sums of weights has a variance
 * in proportion to (1-p)^2 times the squared weights inside it, plus p^2 times those outside. With equal weights, this
 * is the usual p(1-p)(1/before + 1/after). */
static void judge(const struct diff *diff, change_vec *changes)
{
	const struct summary *first = diff->sides[0]->summary, *second = diff->sides[1]->summary;
	double before = (double)first->total.samples[first->main_event];
	double after = (double)second->total.samples[second->main_event];
	double all = relative_squares(first, &first->total) + relative_squares(second, &second->total);
	vec_foreach(change, changes) {
		double pooled = (change->shares[0] * before + change->shares[1] * after) / (before + after);
		double inside = change->squared_weights, outside = MAX(all - inside, 0);
		double variance = ((1 - pooled) * (1 - pooled) * inside + pooled * pooled * outside) / (before * after);
		double difference = change_points(change) / 100;
		change->is_noise = difference * difference <= DEVIATIONS * DEVIATIONS * variance ||
				   __builtin_fabs(change_points(change)) < SMALLEST_POINTS;
	}
	vec_sort(changes, compare_changes);
}

static void choose_shown(struct diff *diff)
{
	_cleanup_(map_clear) struct map hottest = { 0 };
	for (uint64_t side = 0; side < 2; side++) {
		const struct profile *profile = diff->sides[side]->summary->profile;
		vec_foreach(region, &diff->sides[side]->regions) {
			const struct profile_code *code = profile_code(profile, region->code);
			uintptr_t name = (uintptr_t)stable_name(diff, profile_method(profile, code->method));
			if (code->bytes.left > 0 &&
			    (region->is_listed || !diff->sides[side]->summary->view->method_pattern) &&
			    !map_get(&hottest, name, side))
				map_put_pointer(&hottest, name, side, region);
		}
	}
	vec_foreach(change, &diff->methods) {
		for (uint64_t side = 0; side < 2; side++)
			diff->shown[side] = map_get_pointer(&hottest, (uintptr_t)change->name, side);
		diff->shown_name = diff->shown[0] && diff->shown[1] ? change->name : NULL;
		if (diff->shown_name)
			return;
	}
}

void diff_make(const struct analysis *before, const struct analysis *after, struct diff *ret)
{
	*ret = (struct diff){ { before, after } };
	_cleanup_(map_clear) struct map index = { 0 };
	for (int side = 0; side < 2; side++) {
		const struct summary *summary = ret->sides[side]->summary;
		const struct profile *profile = summary->profile;
		vec_foreach(row, &summary->methods.rows)
			add(&ret->methods, &index, summary, side,
			    (struct change){ stable_name(ret, profile_method(profile, row->key[1])) }, &row->totals);
		_cleanup_(line_totals_clear) struct line_totals totals;
		line_totals_find(summary, &totals);
		vec_foreach(row, &totals.lines.exact.rows) {
			_cleanup_free_ char *place =
				xasprintf("%s:%u", base_name(profile_string(profile, row->key[1])), row->key[2]);
			add(&ret->lines, &index, summary, side,
			    (struct change){ stable_name(ret, profile_method(profile, row->key[0])),
					     stable_name(ret, place) },
			    &row->totals);
		}
	}
	judge(ret, &ret->methods);
	judge(ret, &ret->lines);
	choose_shown(ret);
}

void diff_clear(struct diff *diff)
{
	string_table_clear(&diff->names);
	vec_free(&diff->methods);
	vec_free(&diff->lines);
}
