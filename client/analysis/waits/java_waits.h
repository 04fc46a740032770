/* Where the Java threads of a wall trial wait, and in which Thread.State. Nearly every wait ends in the same futex and
 * the same Unsafe::park, so it is told by the method that asked for it. */
#pragma once

#include "client/analysis/totals.h"
#include "client/profile/profile.h"

struct java_wait {
	uint32_t state; /* a string id */
	/* The innermost method outside the JDK. If the stack has none, it is the innermost that is not part of the
	 * JDK's means of waiting. */
	uint32_t method, file, line;
	bool has_callee;
	uint32_t callee; /* the Java method that it called, if it is outside the JDK */
};

/* All zeroes is empty. */
struct java_waits {
	VEC(struct java_wait) places;
	struct map place_ids;       /* an index into `places`, plus 1 */
	struct totals_table totals; /* key: an index into `places` */
};

/* Finds where a stack waits, with a state of 0. Returns false if it has no Java frame. */
bool java_wait_find(const struct profile *profile, uint32_t stack, struct java_wait *ret);

/* Adds samples that have a Java state and were not running. Those without a Java frame are left out. */
void java_waits_add(struct java_waits *waits, const struct profile *profile, uint32_t stack, uint32_t state,
		    const struct totals *totals);
void java_waits_clear(struct java_waits *waits);
