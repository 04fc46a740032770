/* The hot loops of a profile, and what each is made of. Every figure of a loop includes the loops inside it. The counts
 * are of instructions in its body, on all its paths, and not of how often they ran. */
#pragma once

#include "client/analysis/code/loop_totals.h"
#include "client/analysis/regions.h"
#include "client/analysis/source/own_code.h"

/* Lower than the share of a hot region, since a loop costs a report only one row. */
#define HOT_LOOP_SHARE 0.005

struct loop {
	struct totals totals;
	struct totals self;         /* without the loops inside it */
	struct totals with_callees; /* all zeroes if the profile has no stacks */
	uint32_t code;
	/* Offsets in the code. Other code can lie between start and end, since a loop's rare paths are often far away.
	 */
	uint32_t start, end, header;
	uint32_t latch;     /* the offset of the branch that decides whether it goes on, or else of its header */
	uint32_t frame;     /* the inline frame of the source line that loops, or 0 */
	uint32_t own_frame; /* the innermost of that frame's chain that is a line of the user's, or 0 */
	uint32_t depth;     /* 1 for an outermost loop */
	uint32_t number, outer_number; /* its place in the list from 1, and that of the loop around it or 0 */
	uint32_t instructions, loads, stores, stack_accesses, calls, divisions, locked;
	/* Those in basic blocks that have samples. The rest are often on slow paths, such as a JIT's safepoint. */
	uint32_t sampled_stack_accesses, sampled_calls;
	uint32_t vector_bits;
	bool has_scalable_vectors; /* which have at least so many bits */
	bool computes_in_vectors;  /* false if vectors are only loaded and stored */
	bool has_side_entry, has_jump_table;
};

typedef VEC(struct loop) loop_vec;

struct loops {
	/* Each is followed by the loops inside it. Those with the same outer loop, or with none, are hottest first. */
	loop_vec list;
	struct map places;        /* from the code and offset of a header or a latch, to the loop's number */
	struct totals unreadable; /* the samples in code that the profile has no instructions of */
	struct totals cold;       /* the samples in code that would be searched, had the profile kept it whole */
};

/* The share of an event that makes a loop hot. Only code with that share is decoded, which bounds the work on a flat
 * profile. */
static inline double loops_least_share(const struct view *view)
{
	return MIN(HOT_LOOP_SHARE, view->hot_threshold);
}

/* The inline frame by which reports place a loop: the user's own line if it has one. */
static inline uint32_t loop_line_frame(const struct loop *loop)
{
	return loop->own_frame ? loop->own_frame : loop->frame;
}

/* Finds the hot loops, and every sampled loop of a method that --method names. */
void loops_find(const struct summary *summary, struct own_code *own_code, struct loops *ret);

/* Finds only as many as it takes to mark and number the loops of the listed regions. */
void loops_find_listed(const struct summary *summary, struct own_code *own_code, const region_vec *regions,
		       struct loops *ret);
void loops_clear(struct loops *loops);

/* Fills empty results with every sampled loop of a code that has bytes, each after the loop around it. They are
 * numbered within the code, and lack `with_callees` and `own_frame`. */
void loops_of_code(const struct summary *summary, uint32_t code, loop_vec *ret, struct loop_layout *ret_layout);

/* The loop whose header or latch is the instruction at an offset, or NULL. */
const struct loop *loops_at(const struct loops *loops, uint32_t code, uint32_t offset);

struct vector_width {
	char text[16];
};

/* "128-bit" or "scalable", for a loop that has vectors. */
struct vector_width loop_vector_width(const struct loop *loop);
