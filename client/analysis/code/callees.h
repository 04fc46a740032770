/* What the calls in a listing cost. With stacks, that is the samples below each call site. Without them, nothing tells
 * which site a callee's samples came from, so only the callee's own samples are known, from all its callers. */
#pragma once

#include "client/analysis/totals_array.h"
#include "client/profile/profile.h"

struct callees {
	struct call_sites *sites; /* with stacks; added up when a listing first asks, since other views need none */
	struct map entries;       /* without stacks: a sampled code's index + 1, by its path and its address there */
};

/* `stacks` are those with selected samples, and `totals` has these by stack. Both must outlive the result. */
void callees_find(const struct profile *profile, const u32_vec *stacks, const struct totals_array *totals,
		  struct callees *ret);
void callees_clear(struct callees *callees);

/* The samples below the call instruction that ends at an offset, or NULL. */
const struct totals *callees_below(const struct callees *callees, uint32_t code_index, uint32_t end_offset);

/* The sampled code that starts at `target`, an address that `caller` calls, or NULL. Only without stacks. */
const struct profile_code *callees_code_at(const struct callees *callees, const struct profile *profile,
					   const struct profile_code *caller, uint64_t target);
