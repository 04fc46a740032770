/* Remembers, for a return address, its location and how its frame is left. Most frames of a sample have been seen
 * before, and this spares them the search for their mapping, runtime, code and unwind rule.
 *
 * A resolver's processes share one table of a fixed size, in which a new step displaces whichever had its slot. */
#pragma once

#include "common/base.h"

struct unwind; /* in runtimes/unwind.h */
struct cached_step;

enum unwind_step {
	UNWIND_NOT_MINE, /* the frame belongs to another runtime, and nothing was changed */
	UNWIND_CALLER,   /* the registers are now the caller's */
	UNWIND_ROOT,     /* the frame is the thread's outermost */
	UNWIND_STUCK,    /* the caller cannot be found, so the stack is shown as truncated */
};

/* Adds the current frame to the stack and steps to its caller. If the code may have changed in a way that the process's
 * `code_version` does not show, it returns UNWIND_NOT_MINE, and the frame is looked up afresh. */
typedef enum unwind_step step_repeater(struct unwind *unwind, const struct cached_step *step);

struct cached_step {
	uint64_t return_address, code_version; /* the key */
	step_repeater *repeat;
	/* These are for `repeat`. */
	void *state,
		*source; /* the runtime's, and what describes the frame; they must live until the version changes */
	uint32_t location, frame_bytes;
};

/* All zeroes is an empty cache. */
struct step_cache {
	struct cached_step *slots;
	uint64_t last_version;
};

void step_cache_clear(struct step_cache *cache);

/* A version that no process has had. Giving it to a process drops all of that process's steps. */
uint64_t step_cache_new_version(struct step_cache *cache);

void step_cache_put(struct step_cache *cache, struct cached_step step);

/* Returns NULL if there is no such step. The result is valid until the next step_cache_put(). */
const struct cached_step *step_cache_find(const struct step_cache *cache, uint64_t return_address,
					  uint64_t code_version);
