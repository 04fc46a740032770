/* Sampled code that no entry names. It is kept in aligned windows of NAMELESS_WINDOW_BYTES, so that it can still be
 * disassembled, with a caveat that tells why it has no name. Many JIT compilers write their perf map late or at exit,
 * so each sampled address is remembered, and is named afterwards if an entry for it appears. */
#pragma once

#include "daemon/resolver/runtimes/jit/named_code.h"
#include "daemon/resolver/runtimes/jit/nameless_reason.h"

/* A sampled address that may still get a name. */
struct nameless_location {
	uint32_t location;
	uint64_t address, time_ns;
	struct live_code *window;
	struct jit_entry outdated; /* the entry for what was there before, if any */
	uint32_t outdated_generation;
	bool is_shared;
};

/* Those of one process. All zeroes is an empty set. */
struct nameless_codes {
	struct map windows; /* by their start and window_kind() */
	VEC(struct nameless_location) locations;
	struct nameless_reason reason;
};

/* Returns the location of an address in its window. `outdated` is the entry of code that was there before, and has no
 * table if there was none. */
uint32_t nameless_code_locate(struct nameless_codes *codes, const struct jit_files *files, const struct lookup *lookup,
			      struct jit_entry outdated);

/* Polls the files, and moves each location for which an entry has appeared to that entry's code. */
void nameless_codes_name_late(struct nameless_codes *codes, struct named_codes *named, struct jit_files *files,
			      struct process *process);

void nameless_codes_collect(struct nameless_codes *codes, struct marks *marks);
void nameless_codes_clear(struct nameless_codes *codes);
