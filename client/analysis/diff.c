#include "client/analysis/diff.h"

/* A profile has hundreds of rows, so the usual two deviations would flag some in every comparison. Samples are not
 * quite independent either, which the smallest change allows for. */
#define DEVIATIONS 4.0
#define SMALLEST_POINTS 0.5

/* A hidden class, such as a lambda's, has an address in its name that differs from run to run. */
static const char *lasting_name(struct diff *diff, const char *name)
{
	_cleanup_free_ char *copy = xstrdup(name);
	char *address = strstr(copy, "+0x"),
	     *rest = address ? address + 3 + strspn(address + 3, "0123456789abcdef") : NULL;
	if (rest && starts_with(rest, "::"))
		memmove(address, rest, strlen(rest) + 1);
	return string_table_get(&diff->names, string_table_add(&diff->names, copy));
}

static double cpu_ns_of(const struct summary *summary, const struct tally *tally)
{
	if (profile_is_time(summary->profile, summary->main_event))
		return (double)tally->weight[summary->main_event];
	double cpu_ns = 0;
	vec_foreach(row, &summary->threads.rows)
		cpu_ns += (double)summary->profile->data->threads[row->key[0]]->cpu_ns;
	return cpu_ns * tally_share(tally, &summary->total, summary->main_event);
}

/* A tally's squared weights, in units of the summary's mean weight. With equal weights, this is its sample count. */
static double relative_squares(const struct summary *summary, const struct tally *tally)
{
	double samples = (double)summary->total.samples[summary->main_event];
	double weight = (double)summary->total.weight[summary->main_event];
	return weight > 0 ? tally->squared_weights * (samples / weight) * (samples / weight) : 0;
}

static void add(change_vec *changes, struct map *index, const struct summary *summary, int side, struct change key,
		const struct tally *tally)
{
	uint64_t found = map_get(index, (uintptr_t)key.name, (uintptr_t)key.place);
	struct change *change = found ? &changes->items[found - 1] : vec_add(changes, key);
	map_put(index, (uintptr_t)key.name, (uintptr_t)key.place, (uint64_t)(change - changes->items) + 1);
	change->samples[side] += tally->samples[summary->main_event];
	change->shares[side] += tally_share(tally, &summary->total, summary->main_event);
	change->cpu_ns[side] += cpu_ns_of(summary, tally);
	change->squared_weights += relative_squares(summary, tally);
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
	double before = (double)diff->sides[0]->total.samples[diff->sides[0]->main_event];
	double after = (double)diff->sides[1]->total.samples[diff->sides[1]->main_event];
	double all = relative_squares(diff->sides[0], &diff->sides[0]->total) +
		     relative_squares(diff->sides[1], &diff->sides[1]->total);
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
		const struct profile *profile = diff->sides[side]->profile;
		vec_foreach(region, &diff->sides[side]->regions) {
			const Hotasm__Code *code = profile->data->codes[region->code];
			uintptr_t name = (uintptr_t)lasting_name(diff, profile_method(profile, code->method));
			if (code->data.len > 0 && (region->is_whole || !diff->sides[side]->view->method_pattern) &&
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

void diff_make(const struct summary *before, const struct summary *after, struct diff *ret)
{
	*ret = (struct diff){ { before, after } };
	_cleanup_(map_clear) struct map index = { 0 };
	for (int side = 0; side < 2; side++) {
		const struct summary *summary = ret->sides[side];
		const struct profile *profile = summary->profile;
		vec_foreach(row, &summary->methods.rows)
			add(&ret->methods, &index, summary, side,
			    (struct change){ lasting_name(ret, profile_method(profile, row->key[1])) }, &row->tally);
		vec_foreach(row, &summary->lines.rows) {
			_cleanup_free_ char *place =
				xasprintf("%s:%u", base_name(profile_string(profile, row->key[1])), row->key[2]);
			add(&ret->lines, &index, summary, side,
			    (struct change){ lasting_name(ret, profile_method(profile, row->key[0])),
					     lasting_name(ret, place) },
			    &row->tally);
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
