/* The method of the profile that a call, or a jump out of a code, leads to. */
#pragma once

#include "client/analysis/code/listing.h"

#define NO_METHOD UINT32_MAX

struct callee_name {
	const char *name;     /* as it was recorded, without a signature */
	uint64_t jit_address; /* 0 for code in a file */
	const struct profile_code *code;
};

struct callee_names {
	VEC(struct callee_name) list; /* by name. Those in files come first, and then a JIT's by address */
};

void callee_names_find(const struct profile *profile, struct callee_names *ret);
void callee_names_clear(struct callee_names *callees);

/* Returns NO_METHOD if the instruction names no target, or one that the profile has no code of. */
uint32_t callee_names_method(const struct callee_names *callees, const struct profile_code *code,
			     const struct instruction *instruction);
