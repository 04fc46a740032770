/* HotSpot's entries in the step cache, and how long each holds. A JVM frees code and Methods with no record from the
 * kernel, so a step keeps the time of a sample for which it was proved right. It holds until the JVM may next have
 * freed what it describes; see `epoch` and `collections` in vm.h. Until then, using it touches no blob and no Method.
 */
#pragma once

#include "daemon/resolver/runtimes/hotspot/code_cache.h"
#include "daemon/resolver/runtimes/unwind.h"

enum java_step {
	/* These are found by a return address. */
	STEP_NMETHOD,     /* `detail` is the frame's size in words */
	STEP_OSR_NMETHOD, /* likewise */
	STEP_INTERPRETER, /* the frame tells the rest. The interpreter is never freed */
	STEP_STUB,        /* `rule` is a struct frame_rule. Stub routines are never freed */
	/* This is found by an interpreted frame's bytecode pointer, and gives only a location. */
	STEP_BYTECODE, /* `detail` has bits of the Method's address */
};

/* Whether an earlier stack has had this return address. */
static inline bool java_steps_has_return_address(const struct unwind *unwind, uint64_t address)
{
	const struct cached_step *step = unwind_find_step(unwind, address);
	return step && (step->runtime != unwind->runtime || step->kind != STEP_BYTECODE);
}

/* The current frame, whose location has just been added, is a complete one of an nmethod. */
void java_steps_remember_nmethod(struct unwind *unwind, const struct blob *blob);

/* Whether the nmethod of a step is still the code at its address, as of the sample's time. */
bool java_steps_confirm_nmethod(struct code_cache *cache, const struct unwind *unwind, struct cached_step *step);

/* The location that has just been added is that of a bytecode pointer, in the Method at `method`. */
void java_steps_remember_bytecode(struct unwind *unwind, uint64_t method, uint64_t bcp);

/* That location, or NO_LOCATION if it is not known or the Method may have been unloaded. */
uint32_t java_steps_find_bytecode(struct vm *vm, const struct unwind *unwind, uint64_t method, uint64_t bcp);

/* Starts to fetch the steps of all the return addresses that the inner part of the copy may hold, once for a sample.
 * Each step tells where the next return address is, so their cache misses would otherwise come one by one. */
void java_steps_prefetch(const struct vm *vm, struct unwind *unwind);
