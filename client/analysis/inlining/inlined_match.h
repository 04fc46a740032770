/* Finds the methods that --method asks for where they are inlined in others. Each method's name is matched once. */
#pragma once

#include "client/analysis/summary.h"

struct inlined_match {
	const struct summary *summary;
	byte_vec verdicts; /* for each method */
};

void inlined_match_clear(struct inlined_match *match);

/* Whether such a method is inlined in the chain of an inline frame. */
bool inlined_match_frame(struct inlined_match *match, uint32_t innermost);

/* Whether such a method is inlined at any instruction of a code, sampled or not. */
bool inlined_match_code(struct inlined_match *match, const struct profile_code *code);
