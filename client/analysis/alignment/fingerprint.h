/* What an instruction is, apart from where its code and its data happen to lie. Every field is a hash, which compares
 * only with those of the same process. */
#pragma once

#include "client/analysis/code/listing.h"

struct fingerprint {
	uint64_t mnemonic;  /* with its prefixes */
	uint64_t operation; /* the mnemonic and the kinds of its operands */
	uint64_t operands;  /* their kinds, sizes and constants, or the callee; without registers and addresses */
	uint64_t shape;     /* the mnemonic and `operands` */
	uint64_t registers; /* their names */

	/* A profile does not always know these two. They are then 0. */
	uint64_t data_name, data_value;
	uint64_t pointer; /* not a hash: an immediate that may be an address or a large number, or 0 */

	enum flow flow;
	bool is_register_copy;
};

struct fingerprint fingerprint_of(const struct profile *profile, const struct profile_code *code,
				  const struct instruction *instruction);

/* Whether two instructions differ in nothing but addresses and the names of registers. */
bool fingerprint_is_same(const struct fingerprint *a, const struct fingerprint *b);

/* The function that a symbol such as "sum.part.0+0x20" or "sum@plt" lies in or leads to, in a form that is the same in
 * every build. The caller frees it. */
char *fingerprint_function(const char *symbol);
