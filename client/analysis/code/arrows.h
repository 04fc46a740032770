/* Jump arrows: the lines that join jumps to their targets, in lanes (columns) to the left of a listing. */
#pragma once

#include "client/analysis/code/listing.h"

struct arrows {
	size_t lane_count;
	uint8_t (*cells)[MAX_ARROW_LANES]; /* for each instruction */
	bool *reaches_target;              /* for each instruction: an arrow shows where it jumps to */
};

/* `jumps` has the bits of enum jump_style. Jumps for which no lane is free get no arrow. */
void arrows_make(const struct listing *listing, unsigned jumps, struct arrows *ret);
void arrows_make_within(const struct listing *listing, unsigned jumps, size_t max_lanes, struct arrows *ret);
void arrows_clear(struct arrows *arrows);

/* Prints the lanes beside an instruction, or beside the lines of text above it. */
void arrows_print(const struct arrows *arrows, size_t index, bool is_above, FILE *out);
