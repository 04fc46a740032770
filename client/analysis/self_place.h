/* The method and line that a sample's self time belongs to. They are those of the instruction that ran, except in a
 * JVM's interpreter: the instruction there is in the routine of a bytecode, which all methods share, and the time
 * belongs to the method that was being interpreted. */
#pragma once

#include "client/profile/profile.h"

#define INTERPRETER_ORIGIN "interpreter"

struct self_place {
	uint32_t method;     /* after inlining */
	uint32_t frame;      /* the innermost inline frame, or 0 */
	bool is_interpreted; /* `frame` is the bytecode that was being interpreted */
	bool is_approximate; /* `frame` is only the nearest that the compiler recorded */
};

/* `stack` is one in which samples end. */
struct self_place self_place_of(const struct profile *profile, uint32_t stack);
