#include "client/analysis/alignment/loop_pairing.h"

#include <math.h>

/* The loops of a version that are looked at: the hottest few, down to this part of the very hottest one's samples. */
#define MAX_CANDIDATES 8
#define LEAST_PART 0.05

struct candidate {
	const struct loop *loop;
	double share;   /* of the run's samples, without the loops inside it */
	double part;    /* of the samples of the version's candidates */
	uint64_t shape; /* of its blocks, in any order */
	const char *file;
	uint32_t line;   /* 0 if unknown */
	bool survives;   /* the other version has all its blocks too, hot or not */
	bool keeps_line; /* the other version has a hot loop on its line, if too cold a one to be a candidate */
	bool is_paired;
};

typedef VEC(struct candidate) candidate_vec;

static int compare_hottest_first(const void *a, const void *b)
{
	const struct candidate *x = a, *y = b;
	return COMPARE(y->share, x->share) ?: COMPARE(x->loop->header, y->loop->header);
}

static void describe(const struct code_version *version, const struct map *other_shapes, struct candidate *candidate)
{
	const struct profile *profile = code_version_profile(version);
	struct profile_frame frame = profile_frame(profile, loop_line_frame(candidate->loop));
	candidate->file = base_name(profile_string(profile, frame.file));
	candidate->line = frame.line;
	candidate->survives = true;
	_cleanup_free_ bool *is_member = code_version_loop_blocks(version, candidate->loop);
	vec_foreach(block, &version->blocks) {
		if (!is_member[block - version->blocks.items] || block->length == 0)
			continue;
		candidate->shape += block->shape;
		candidate->survives &= map_get(other_shapes, block->shape, 0) != 0;
	}
}

static bool has_loop_on_line(const struct code_version *version, const struct candidate *candidate)
{
	const struct profile *profile = code_version_profile(version);
	vec_foreach(loop, &version->analysis->loops.list) {
		struct profile_frame frame = profile_frame(profile, loop_line_frame(loop));
		if (loop->code == version->code && frame.line == candidate->line &&
		    streq(base_name(profile_string(profile, frame.file)), candidate->file))
			return true;
	}
	return false;
}

static void find_candidates(const struct code_version *version, const struct code_version *other, candidate_vec *ret)
{
	const struct summary *summary = version->analysis->summary;
	vec_foreach(loop, &version->analysis->loops.list)
		if (loop->code == version->code && loop->self.weight[summary->main_event] > 0)
			vec_add(ret, { loop, totals_share(&loop->self, &summary->total, summary->main_event) });
	vec_sort(ret, compare_hottest_first);
	size_t count = vec_partition_point(ret, it->share >= LEAST_PART * ret->items[0].share);
	ret->count = MIN(count, MAX_CANDIDATES);

	_cleanup_(map_clear) struct map other_shapes = { 0 };
	vec_foreach(block, &other->blocks)
		map_put(&other_shapes, block->shape, 0, 1);
	double sum = 0;
	vec_foreach(candidate, ret)
		sum += candidate->share;
	vec_foreach(candidate, ret) {
		candidate->part = candidate->share / sum;
		describe(version, &other_shapes, candidate);
		candidate->keeps_line = has_loop_on_line(other, candidate);
	}
}

/* The reasons to take two loops for the same, the best first. */
enum evidence {
	EVIDENCE_UNCHANGED,
	EVIDENCE_SAME_LINE,
	EVIDENCE_SAME_SHAPE,
	EVIDENCE_NO_OTHER,
	EVIDENCE_COUNT,
};

/* Whether a loop has most of the samples of the loops that are still unpaired. */
static bool stands_out(const candidate_vec *candidates, const struct candidate *candidate)
{
	double others = 0;
	vec_foreach(other, candidates)
		if (other != candidate && !other->is_paired)
			others += other->share;
	return candidate->share >= 2 * others;
}

static bool has_evidence(const candidate_vec candidates[2], const struct candidate *a, const struct candidate *b,
			 enum evidence evidence)
{
	/* Both versions have both loops, and only the time went from one to the other. */
	if (a->shape != b->shape && a->survives && b->survives)
		return false;
	bool has_lines = a->line && b->line;
	switch (evidence) {
	case EVIDENCE_UNCHANGED:
		/* The shape alone would pair a scalar loop with the loop that finishes a vectorised one's last
		 * elements. */
		return a->shape == b->shape && a->part < 2 * b->part && b->part < 2 * a->part;
	case EVIDENCE_SAME_LINE:
		return has_lines && a->line == b->line && streq(a->file, b->file);
	case EVIDENCE_SAME_SHAPE:
		return a->shape == b->shape && stands_out(&candidates[0], a) == stands_out(&candidates[1], b);
	default:
		/* Loops on different lines are one that an edit has shifted, unless either is still there. */
		if (has_lines && (a->keeps_line || b->keeps_line || a->survives || b->survives))
			return false;
		return stands_out(&candidates[0], a) && stands_out(&candidates[1], b);
	}
}

/* By cost where it is known, and otherwise by share. */
static double weight_of(const struct code_version *version, const struct candidate *candidate)
{
	return version->cost > 0 ? candidate->share / version->share * version->cost : candidate->share;
}

bool loop_pairing_choose(struct code_version versions[2])
{
	candidate_vec candidates[2] = { 0 };
	for (int side = 0; side < 2; side++)
		find_candidates(&versions[side], &versions[!side], &candidates[side]);

	const struct candidate *best[2] = { NULL, NULL };
	double best_change = -1;
	for (enum evidence evidence = 0; evidence < EVIDENCE_COUNT; evidence++) {
		vec_foreach(a, &candidates[0]) {
			vec_foreach(b, &candidates[1]) {
				if (a->is_paired || b->is_paired || !has_evidence(candidates, a, b, evidence))
					continue;
				a->is_paired = b->is_paired = true;
				/* Shares can stay the same while a loop changes, so the size counts a little too. */
				double before = weight_of(&versions[0], a), after = weight_of(&versions[1], b);
				double change = fabs(after - before) + (a->shape != b->shape) * MAX(before, after) / 2;
				if (change > best_change) {
					best_change = change;
					best[0] = a;
					best[1] = b;
				}
			}
		}
	}

	bool differ = best[0] && best[0]->shape != best[1]->shape;
	for (int side = 0; side < 2; side++) {
		if (versions[!side].forest.loops.count == 0 && candidates[side].count > 0)
			best[side] = &candidates[side].items[0];
		if (best[side])
			code_version_choose_loop(&versions[side], best[side]->loop);
		vec_free(&candidates[side]);
	}
	return differ;
}
