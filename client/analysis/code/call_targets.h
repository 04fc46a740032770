/* The method of the profile that a call, or a jump out of a code, leads to. */
#pragma once

#include "client/analysis/code/listing.h"

#define NO_METHOD UINT32_MAX

struct call_target {
	const char *name; /* as it was recorded, without a signature */
	const struct profile_code *code;
};

struct call_targets {
	VEC(struct call_target) list; /* by name. Those in files come first, and then a JIT's by address */
};

void call_targets_find(const struct profile *profile, struct call_targets *ret);
void call_targets_clear(struct call_targets *targets);

/* Returns NO_METHOD if the instruction names no target, or one that the profile has no code of. */
uint32_t call_targets_method(const struct call_targets *targets, const struct profile_code *code,
			     const struct instruction *instruction);
