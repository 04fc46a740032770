/* Two versions of a method, aligned: a row for each instruction of either, which says whether the other version has it
 * too, and what it costs in each. In every pair, 0 is before and 1 is after. */
#pragma once

#include "client/analysis/analysis.h"
#include "client/analysis/code/listing.h"

struct alignment_run {
	const struct analysis *analysis;
	/* What one unit of the main event's weight in this run costs, in the diff's unit; 0 if no cost is known. */
	double cost_per_weight;
};

/* One version: a code of one of a side's runs. The other runs add their samples where they have the same code. */
struct alignment_input {
	const struct alignment_run *runs;
	size_t run_count, shown_run;
	uint32_t code; /* in the shown run's profile; it must have bytes */
};

enum alignment_change {
	ALIGNED_SAME,
	ALIGNED_CHANGED,
	ALIGNED_ADDED,
	ALIGNED_REMOVED,
};

/* An instruction of one version. Its share and its cost are means of the version's runs, and its totals are sums. */
struct aligned_instruction {
	const struct instruction *instruction;
	struct totals totals;
	double share, cost;
	uint32_t loop; /* the number of the loop that it heads, or 0 */
};

struct aligned_row {
	enum alignment_change change;
	const struct aligned_instruction *sides[2]; /* NULL in the version that lacks it */
	bool is_renamed;                            /* it is the same but for the names of registers */
	bool is_moved;                              /* its basic block has changed places */
	bool is_padding;                            /* it counts as the same, even if only one version has it */
};

struct aligned_version {
	const struct analysis *analysis; /* of the shown run */
	uint32_t code;
	size_t run_count, same_run_count; /* all the side's runs, and those that have this code */
	bool has_cost;
	struct listing listing;
	struct aligned_instruction *instructions; /* one for each of the listing's */
};

enum loop_change_kind {
	LOOP_CHANGE_LOOP, /* only one version has a hot loop */
	LOOP_CHANGE_VECTOR_WIDTH,
	LOOP_CHANGE_UNROLLING,
	LOOP_CHANGE_CALLS,
	LOOP_CHANGE_STACK_TRAFFIC,
	LOOP_CHANGE_INLINING,
	LOOP_CHANGE_TIER,
	LOOP_CHANGE_INSTRUCTIONS,
};

struct loop_change {
	enum loop_change_kind kind;
	char *message; /* a sentence, which can hold a target's names */
	bool has_figures;
	uint32_t figures[2];
};

typedef VEC(struct loop_change) loop_change_vec;

struct alignment {
	struct aligned_version versions[2];
	VEC(struct aligned_row) rows; /* in the order of the later version */
	size_t counts[ALIGNED_REMOVED + 1]; /* of the rows, without padding, by their change */
	bool is_cut; /* the search reached its limit, so some instructions that match are shown as removed and added */
	const struct loop *loops[2]; /* the hottest loop of each version, or NULL */
	loop_change_vec loop_changes;
};

/* The analyses must outlive the result. The inputs need not. */
struct alignment *alignment_new(const struct alignment_input inputs[2]);
void alignment_free(struct alignment *alignment);
DEFINE_CLEANUP(struct alignment *, alignment_free)
