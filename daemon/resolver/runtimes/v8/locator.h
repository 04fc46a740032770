/* Turns addresses in V8's generated code, and places in its bytecode, into locations of the catalog. Each call applies
 * the guard of isolate.h, and gives [unknown], with the reason, for a sample in doubt. A repeated call for a caller
 * costs one probe of a cache, so an unwinder should ask for each frame, and keep no location of its own. */
#pragma once

#include "daemon/resolver/runtimes/runtime.h"
#include "daemon/resolver/runtimes/v8/code.h"

struct v8_locator {
	struct v8 v8;
	struct v8_isolates isolates;
	struct known_caller *callers;
	u32_vec early_locations; /* of samples from before their isolate was found */
	uint64_t early_ns;       /* when the last such isolate was */
	uint64_t late_ns;        /* the time of the last sample that was in doubt */
	uint64_t tidied_ns;
	uint64_t foreign_page, foreign_ns; /* the last page that was found to be no heap's, and when */
};

/* Takes a reference to the image. */
void v8_locator_init(struct v8_locator *locator, const struct v8 *v8);
void v8_locator_clear(struct v8_locator *locator);
void v8_locator_collect(struct v8_locator *locator, struct marks *marks);

/* Finds the isolates that have code already, so that their first samples have a poll before them. */
void v8_locator_find_isolates(struct v8_locator *locator);

/* The location of an address at which code ran, or NO_LOCATION if it is in no isolate's heap, as WebAssembly and the
 * builtins are not. For a caller, pass the return address minus 1. Never pass a guess, such as a word found on the
 * stack: the call takes the address as proof that the code there is alive. */
uint32_t v8_locate_code(struct v8_locator *locator, uint64_t address, uint64_t time_ns, bool is_caller);

/* The code at an address that may be a guess, or NULL if there is none or it is in doubt. Valid until the next call of
 * any function here. */
const struct v8_place *v8_peek_code(struct v8_locator *locator, uint64_t address, uint64_t time_ns);

/* The location of an interpreted frame: `bytecode_array` is the tagged value from the frame, and `offset` counts from
 * its first bytecode, with -1 for the function's entry. `function` is the frame's JSFunction, or 0; it is checked, and
 * only saves a search. Returns NO_LOCATION if the value is certainly no BytecodeArray, or the offset is outside it. */
uint32_t v8_locate_bytecode(struct v8_locator *locator, uint64_t bytecode_array, int32_t offset, uint64_t function,
			    uint64_t time_ns);
