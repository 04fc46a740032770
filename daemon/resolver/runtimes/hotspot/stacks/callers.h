/* Checks the callers of HotSpot's frames. Where the instructions decide how a frame is left, the return address that
 * they lead to is checked before it is believed. */
#pragma once

#include "daemon/resolver/runtimes/hotspot/code_cache.h"
#include "daemon/resolver/runtimes/unwind.h"

bool callers_is_deopt_handler(const struct blob *blob, uint64_t address);

/* Where the call that ends at an address leads, or led when it was first read; 0 if no call ends there. */
uint64_t callers_call_target(struct code_cache *cache, const struct unwind *unwind, uint64_t address);

/* Whether a value is a plausible return address. Most follow a call instruction. Three kinds do not: the interpreter
 * passes the address of a "return entry points" codelet and jumps, deoptimization substitutes a deopt handler's
 * address, and thawing a virtual thread substitutes that of the return barrier. */
bool callers_is_return_address(struct code_cache *cache, const struct unwind *unwind, uint64_t address);

/* Steps to the caller that a rule gives, if that is plausible. */
enum unwind_step callers_leave_by_rule(struct code_cache *cache, struct unwind *unwind, const struct frame_rule *rule);

/* Leaves an I2C/C2I adapter, or an interpreter entry before it has a frame. */
enum unwind_step callers_leave_while_entering(struct code_cache *cache, struct unwind *unwind);
