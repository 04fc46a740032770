/* Stacks as lists of frames, the inlined ones among them. */
#pragma once

#include "client/analysis/summary.h"

struct stack_frame {
	uint32_t method;
	uint32_t frame; /* for its file and line; may be 0 */
	uint32_t location;
};

typedef VEC(struct stack_frame) stack_frame_vec;

/* Appends the frames of one location, innermost first. */
void stacks_add_location(const struct profile *profile, uint32_t location, stack_frame_vec *frames);

/* Replaces *frames with those of a stack, innermost first. */
void stacks_expand(const struct profile *profile, uint32_t stack, stack_frame_vec *frames);

/* For each method, the samples that have it anywhere in their stack, hottest first. */
void stacks_totals(const struct summary *summary, struct tally_table *ret);

/* For each location that called a region's code, the region's samples that came from there, hottest first. */
void stacks_callers(const struct summary *summary, const struct region *region, struct tally_table *ret);

/* "method (File.c:12)" for a location. The caller frees it. */
char *stacks_location_text(const struct profile *profile, uint32_t location);

const char *stacks_state_name(uint32_t state);
