#include "client/analysis/diff/diff.h"

#include <math.h>

#include "client/analysis/diff/comparability.h"

/* Unless --method asks for it, a method is listed only if it has this share, or this part of the largest change. */
#define HOT_SHARE 0.05
#define LEAST_PART_OF_LARGEST_CHANGE 0.10
/* With this share it can be listed where there is room for several. */
#define WARM_SHARE 0.01

int diff_add_run(struct diff *diff, int side, const char *name, const struct analysis *analysis, struct run_facts facts,
		 struct failure *failure)
{
	struct diff_run run = diff_run_make(name, analysis, facts);
	int r = comparability_check(&run, diff_run_find(diff->runs, true) ?: &run, failure);
	if (r < 0)
		return r;
	vec_add(&diff->runs[side], run);
	diff->samples[side] += run.samples;
	return 0;
}

/* With no cost, this is the run with the most samples. */
static size_t find_typical(const struct diff *diff, int side)
{
	const diff_run_vec *runs = &diff->runs[side];
	size_t typical = 0;
	double least = INFINITY;
	for (size_t i = 0; i < runs->count; i++) {
		const struct diff_run *run = &runs->items[i];
		double distance = diff->cost.basis == COST_UNKNOWN ? -(double)run->samples
								   : fabs(run->cost - diff->cost.total.values[side]);
		if (!run->is_disturbed && run->samples > 0 && distance < least) {
			least = distance;
			typical = i;
		}
	}
	return typical;
}

static void match_functions(struct diff *diff)
{
	diff->keys = function_keys_new();
	for (int side = 0; side < 2; side++)
		vec_foreach(run, &diff->runs[side])
			function_keys_add(diff->keys, diff_run_profile(run), side);
	function_keys_match(diff->keys);
}

static void note_inlining(struct diff *diff)
{
	_cleanup_(inlining_changes_freep) struct inlining_changes *changes = inlining_changes_new(diff->keys);
	for (int side = 0; side < 2; side++)
		vec_foreach(run, &diff->runs[side])
			if (!run->is_disturbed)
				inlining_changes_add(changes, run->analysis->summary, side);
	inlining_changes_find(changes);
	vec_foreach(change, &diff->methods)
		if (change->key)
			change->inlining = inlining_changes_note(changes, change->key);
}

struct alignment *diff_align(const struct diff *diff, const struct diff_listable *method)
{
	VEC(struct version_run) runs[2] = { 0 };
	struct version_source sources[2];
	for (int side = 0; side < 2; side++) {
		vec_foreach(run, &diff->runs[side])
			if (!run->is_disturbed || run->analysis == diff->sides[side])
				vec_add(&runs[side], { run->analysis, cost_sampled(&diff->cost, run) });
		sources[side] = (struct version_source){ runs[side].items, runs[side].count, diff->sides[side],
							 method->regions[side]->code };
	}
	struct alignment *alignment = alignment_new(sources);
	vec_free(&runs[0]);
	vec_free(&runs[1]);
	return alignment;
}

/* Where what changed has instructions on one side only, the listing of some cold method would mislead. */
static bool is_worth_showing(const struct diff *diff, const struct change *change)
{
	if (diff->sides[0]->summary->view->method_pattern || fmax(change->shares[0], change->shares[1]) >= HOT_SHARE)
		return true;
	const struct change *first = &diff->methods.items[0];
	double part = diff->cost.basis == COST_UNKNOWN
			      ? change_points(change) / change_points(first)
			      : (change->costs[1] - change->costs[0]) / (first->costs[1] - first->costs[0]);
	return !change->is_noise && fabs(part) >= LEAST_PART_OF_LARGEST_CHANGE;
}

static bool have_same_instruction_set(const struct diff *diff, const struct diff_listable *method)
{
	const struct isa *isas[2];
	for (int side = 0; side < 2; side++)
		isas[side] = profile_code(diff->sides[side]->summary->profile, method->regions[side]->code)->isa;
	return streq(isas[0]->family, isas[1]->family);
}

static void find_listables(struct diff *diff)
{
	_cleanup_(map_clear) struct map hottest = { 0 };
	for (uint64_t side = 0; side < 2; side++) {
		const struct summary *summary = diff->sides[side]->summary;
		vec_foreach(region, &diff->sides[side]->regions) {
			const struct profile_code *code = profile_code(summary->profile, region->code);
			uint32_t key = function_keys_get(diff->keys, summary->profile, code->method);
			bool is_asked_for = region->is_listed || !summary->view->method_pattern;
			if (key && alignment_accepts(code) && is_asked_for && !map_get(&hottest, key, side))
				map_put_pointer(&hottest, key, side, region);
		}
	}
	vec_foreach(change, &diff->methods) {
		struct diff_listable method = { change->name,
						{ map_get_pointer(&hottest, change->key, 0),
						  map_get_pointer(&hottest, change->key, 1) } };
		if (!method.regions[0] || !method.regions[1] || !have_same_instruction_set(diff, &method))
			continue;
		bool is_worth = is_worth_showing(diff, change);
		if (is_worth && !diff->shown_name) {
			diff->shown_name = change->name;
			diff->alignment = diff_align(diff, &method);
			vec_insert(&diff->listables, 0, method);
		} else if (is_worth || !change->is_noise || fmax(change->shares[0], change->shares[1]) >= WARM_SHARE) {
			vec_add(&diff->listables, method);
		}
	}
}

static bool has_code(const warning_vec *warnings, const char *code)
{
	vec_foreach(warning, warnings)
		if (streq(warning->code, code))
			return true;
	return false;
}

/* A caveat is about some code's samples, of which one run in several will often have a few. */
static bool is_caveat(const struct profile *profile, const char *code)
{
	vec_foreach(caveat, &profile->caveats)
		if (caveat->code == code)
			return true;
	return false;
}

/* A single run with samples has a warning of its own. */
static bool has_few_samples(const struct diff *diff, int side)
{
	return diff->samples[side] == 0 || (diff->runs[side].count > 1 && diff->samples[side] < FEW_SAMPLES);
}

/* Judges a side's runs together. If both sides have few samples they get the same words, which are printed once. */
static void warn_of_few_samples(struct diff *diff, int side)
{
	if (!has_few_samples(diff, side))
		return;
	uint64_t samples = diff->samples[side];
	size_t runs = diff->runs[side].count;
	_cleanup_free_ char *counts =
		has_few_samples(diff, !side)
			? xasprintf("%" PRIu64 " before and %" PRIu64 " after", diff->samples[0], diff->samples[1])
			: xasprintf("%" PRIu64 " in %zu run%s", samples, runs, runs == 1 ? "" : "s");
	warnings_add(&diff->side_warnings[side], samples > 0 ? "few-samples" : "no-samples",
		     "There are few samples, %s: the rows are rough. Use more or longer runs, or sample more often.",
		     counts);
}

/* Whether warn_of_few_samples() speaks for this warning. A run without samples still has its exact CPU time. */
static bool is_judged_for_the_side(const struct diff *diff, int side, const struct diff_run *run, const char *code)
{
	return (streq(code, "few-samples") && diff->runs[side].count > 1) ||
	       (streq(code, "no-samples") && run->samples == 0);
}

/* A report adds to "user-only" how much of one run the samples miss, which would make the two sides' words differ. A
 * diff has the row [not sampled] for that. */
static const char *message_in_diff(const struct diff_run *run, const struct report_warning *warning)
{
	vec_foreach(recorded, &diff_run_profile(run)->warnings)
		if (streq(warning->code, "user-only") && streq(recorded->code, warning->code))
			return recorded->message;
	return warning->message;
}

/* The typical run gives all its warnings, and each other run those of a new kind about its trial. */
static void gather_side_warnings(struct diff *diff, int side)
{
	const diff_run_vec *runs = &diff->runs[side];
	warning_vec *gathered = &diff->side_warnings[side];
	warn_of_few_samples(diff, side);
	for (size_t i = 0; i < runs->count; i++) {
		const struct diff_run *run = &runs->items[(diff->typical[side] + i) % runs->count];
		vec_foreach(warning, &run->analysis->warnings) {
			if (!warning_applies(warning, OUTPUT_DIFF) ||
			    is_judged_for_the_side(diff, side, run, warning->code))
				continue;
			const char *message = message_in_diff(run, warning);
			if (i == 0)
				warnings_add(gathered, warning->code, "%s", message);
			else if (!has_code(gathered, warning->code) && !is_caveat(diff_run_profile(run), warning->code))
				warnings_add(gathered, warning->code, "In %s: %s", run->name, message);
		}
	}
}

void diff_finish(struct diff *diff)
{
	comparability_warn(diff->runs, &diff->warnings);
	cost_find(diff->runs, diff->is_interleaved, &diff->warnings, &diff->cost);
	for (int side = 0; side < 2; side++) {
		diff->typical[side] = find_typical(diff, side);
		diff->sides[side] = diff->runs[side].items[diff->typical[side]].analysis;
		gather_side_warnings(diff, side);
	}

	match_functions(diff);
	struct changes_input input = { diff->runs, &diff->cost, diff->keys, &diff->places };
	changes_of_methods(&input, &diff->methods);
	changes_of_lines(&input, &diff->lines);
	changes_of_own_lines(&input, &diff->own_lines);
	changes_of_origins(&input, &diff->origins);
	note_inlining(diff);
	find_listables(diff);
}

void diff_clear(struct diff *diff)
{
	for (int side = 0; side < 2; side++) {
		vec_free(&diff->runs[side]);
		warnings_clear(&diff->side_warnings[side]);
	}
	vec_free(&diff->listables);
	alignment_free(diff->alignment);
	cost_clear(&diff->cost);
	vec_free(&diff->methods);
	vec_free(&diff->lines);
	vec_free(&diff->own_lines);
	vec_free(&diff->origins);
	warnings_clear(&diff->warnings);
	function_keys_free(diff->keys);
	string_table_clear(&diff->places);
}
