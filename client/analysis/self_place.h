/* The method and line that a sample's self time belongs to. They are those of the instruction that ran, except in an
 * interpreter: the instruction there is in the routine of a bytecode, which all methods share, and the time
 * belongs to the method that was being interpreted. */
#pragma once

#include "client/profile/profile.h"

struct self_place {
	uint32_t method;     /* after inlining */
	uint32_t frame;      /* the innermost inline frame, or 0 */
	bool is_interpreted; /* `frame` is the bytecode that was being interpreted */
	bool is_approximate; /* `frame` is only the nearest that the compiler recorded */
};

/* The frame of the bytecode that was being interpreted when samples ended in a stack, or 0. */
uint32_t self_place_interpreted_frame(const struct profile *profile, struct profile_stack stack);

static inline struct self_place self_place_at(const struct profile *profile, uint32_t location,
					      uint32_t interpreted_frame)
{
	if (interpreted_frame)
		return (struct self_place){ profile_frame(profile, interpreted_frame).method, interpreted_frame,
					    .is_interpreted = true };
	const struct profile_code *code = profile_code_at(profile, location);
	uint32_t frame = profile_location(profile, location).frame;
	return (struct self_place){ code->method, frame, .is_approximate = code->has_approximate_lines && frame };
}

/* `stack` is one in which samples end. */
struct self_place self_place_of(const struct profile *profile, uint32_t stack);
