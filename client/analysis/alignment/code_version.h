/* One of the two versions of a method that are aligned: its instructions, with their basic blocks and loops. */
#pragma once

#include "client/analysis/alignment/fingerprint.h"
#include "client/analysis/analysis.h"
#include "client/analysis/code/loop_forest.h"

struct version_run {
	const struct analysis *analysis;
	double cost; /* of all its samples, in the diff's unit; 0 if no cost is known */
};

/* A code of one of a side's runs. The other runs count too if they have the very same code, as a JIT's seldom do. */
struct version_source {
	const struct version_run *runs;
	size_t run_count;
	const struct analysis *analysis; /* of one of the runs */
	uint32_t code;
};

struct version_instruction {
	const struct instruction *instruction;
	struct fingerprint print;
	double share, cost; /* of all the samples of a run, and in the diff's unit; means over the runs */
	uint32_t block;     /* NO_NODE for filler and data between blocks */
	uint32_t partner;   /* the index of the same or the changed instruction in the other version, or NO_NODE */
	bool is_padding;    /* a no-op, filler or data, which is not compared */
	bool starts_block;
	bool is_in_loop; /* in the version's `loop` */

	/* Of a call, as listing_call_cost() finds them; also means. The listing's comments leave them out. */
	double call_share, call_cost;
	bool is_callees_self;
};

struct version_block {
	uint32_t first, end; /* indexes of instructions, without the padding at either end */
	uint32_t length;     /* without any padding */
	uint64_t shape;      /* a hash of the shapes of its instructions */
};

struct code_version {
	const struct analysis *analysis;
	uint32_t code;
	size_t run_count;   /* of the runs that have this code */
	double share, cost; /* of all its instructions */
	struct listing listing;
	VEC(struct version_instruction) instructions; /* one for each of the listing's */
	VEC(struct version_block) blocks;
	struct loop_forest forest;
	const struct loop *loop; /* the hot loop that is compared with the other version's, or NULL */
};

/* The code must have bytes. */
void code_version_make(const struct version_source *source, struct code_version *ret);
void code_version_clear(struct code_version *version);

/* Whether each block is in a loop of this code, or in a loop inside that. The caller frees the array. */
bool *code_version_loop_blocks(const struct code_version *version, const struct loop *loop);

/* Sets `loop`, and marks its instructions. */
void code_version_choose_loop(struct code_version *version, const struct loop *loop);

static inline const struct profile *code_version_profile(const struct code_version *version)
{
	return version->analysis->summary->profile;
}
