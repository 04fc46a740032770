/* Keeps copies of code that a process can change, and decides which copy a sample belongs to. */
#pragma once

#include "daemon/resolver/runtimes/runtime.h"

/* One range of addresses. */
struct live_code {
	struct code *code; /* the latest copy */
	uint64_t checked_ns;
	byte_vec present;          /* the bytes at the last check, if they are not the copy's */
	uint64_t present_since_ns; /* when they were first seen */
	bool is_replaced;          /* they are other code altogether, rather than a patch */
	unsigned versions;
};

enum live_verdict {
	LIVE_SAME,     /* the sample belongs to live->code, which may be a new version by now */
	LIVE_IN_DOUBT, /* the bytes changed around the time of the sample */
	LIVE_REPLACED, /* other code has taken its place */
};

/* Fills a code's bytes from the process. Returns false if they cannot be read. */
bool live_code_copy(struct live_code *live, struct process *process);

/* Holds the first copy against the bytes that a runtime recorded. Those take its place if there is none, or if it is
 * plainly other code; returns whether they did. */
bool live_code_compare(struct live_code *live, struct cursor recorded);

/* `is_nameless` code has no identity to lose, so it is never LIVE_REPLACED. */
enum live_verdict live_code_check(struct live_code *live, const struct lookup *lookup, bool is_nameless);

/* Whether the instruction at an address is the same in a copy as it was at the last check. */
bool live_code_still_holds(const struct live_code *live, const struct code *copy, uint64_t address);

/* The caveat for code that has a name but no bytes. */
uint32_t live_code_explain_no_bytes(struct resolver_context *context);

void live_code_free(struct live_code *live);
