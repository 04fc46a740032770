/* Keeps copies of JIT code, which a process can patch or overwrite at any time, and decides which copy a sample belongs
 * to. Samples arrive some time after they were taken, and nothing announces a change. So the memory is read again
 * whenever a sample is newer than the last check, and a sample that may have run either version is "in doubt". */
#pragma once

#include "daemon/resolver/runtimes/runtime.h"
#include "daemon/resolver/runtimes/warmth.h"

/* The copies of the code at one range of addresses. */
struct live_code {
	struct code *code;         /* the latest copy */
	uint64_t copied_ns;        /* when that was made */
	uint64_t checked_ns;       /* when the memory was last read */
	byte_vec present;          /* the bytes at the last check; empty until they first differ from the copy */
	uint64_t present_since_ns; /* when `present` was first seen */
	bool is_replaced;          /* `present` is different code, and not a patched version */
	unsigned versions;
};

enum live_verdict {
	LIVE_SAME,     /* the sample belongs to live->code, which may be a new version by now */
	LIVE_IN_DOUBT, /* the bytes changed around the time of the sample */
	LIVE_REPLACED, /* other code has taken its place */
};

/* Counts a sample whose code had changed by the time that it came. Enough of them make samples come sooner. */
void live_code_count_late(struct resolver_context *context);

/* Fills a code's bytes from the process. Returns false if they cannot be read. */
bool live_code_copy(struct live_code *live, struct process *process);

/* Does the decodings of warmth.h for code that has its bytes. Targets get the names that they had at the copy. */
void live_code_annotate(const struct live_code *live, struct process *process, unsigned decodings);

/* Whether bytes are one value repeated, as in memory that no code has been written to yet. */
bool live_code_is_blank(struct cursor bytes);

/* Compares the first copy with the bytes that the runtime itself recorded, as in a jitdump. The recorded bytes replace
 * the copy if it is incomplete, or if more than half of them, not counting filler, differ. Returns whether they did. */
bool live_code_compare(struct live_code *live, struct cursor recorded);

/* Decides which bytes a sample ran. LIVE_REPLACED means that the name no longer applies, so it is never returned for
 * code that `is_nameless`. */
enum live_verdict live_code_check(struct live_code *live, const struct lookup *lookup, bool is_nameless);

/* Whether the instruction at an address is the same in a copy as it was at the last check. */
bool live_code_still_holds(const struct live_code *live, const struct code *copy, uint64_t address);

/* The caveat for code that has a name but no bytes. */
uint32_t live_code_explain_no_bytes(const struct process *process);

void live_code_free(struct live_code *live);
