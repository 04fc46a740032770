/* Runs instructions on formulas instead of numbers, to learn what they do to a stack frame. It follows the moves,
 * pushes, pops and additions of whole words, with which frames are built and removed. The result of any other
 * instruction is unknown. The host's ISA implements frame_tracker_run() in its own folder. */
#pragma once

#include "isa/frame_rule.h"
#include "isa/isa.h"

/* Prologues come first, so the words that matter are among the first that are stored. */
#define MAX_TRACKED_STORES 16

/* Every formula is in terms of the registers and the memory at the first instruction that was run. */
struct frame_tracker {
	uint8_t word_bytes, store_count;
	struct formula registers[REGISTER_COUNT];
	struct {
		struct formula address, value;
	} stores[MAX_TRACKED_STORES];
};

/* What one instruction did, besides changing the tracker. */
struct tracked_step {
	struct decoded decoded;
	uint64_t written;     /* a bit for each register */
	bool is_through_slot; /* its operand is a fixed word of memory, as a slot of the global offset table is */
	bool is_push;
};

void frame_tracker_init(struct frame_tracker *tracker, uint8_t word_bytes);

/* Runs the instruction at the start of `bytes`. A call is taken to have returned, and a return is left to the caller.
 * Returns 0 or -EBADMSG. */
int frame_tracker_run(struct frame_tracker *tracker, struct cursor bytes, uint64_t vaddr, struct tracked_step *ret);

void frame_tracker_store(struct frame_tracker *tracker, struct formula address, struct formula value);
struct formula frame_tracker_load(const struct frame_tracker *tracker, struct formula address);

struct formula formula_register(unsigned number);
struct formula formula_add(struct formula value, int64_t addend);
struct formula formula_load(struct formula address);

/* Whether two values are known to differ by a constant, which is then a - b. */
bool formula_distance(struct formula a, struct formula b, int64_t *ret);
bool formula_equals(struct formula a, struct formula b);
