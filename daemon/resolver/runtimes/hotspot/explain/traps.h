/* Names the reasons and actions of uncommon traps: the places where compiled code gives up on an assumption and goes on
 * in the interpreter. The names are those of -XX:+LogCompilation. Follows runtime/deoptimization.hpp. */
#pragma once

#include "daemon/resolver/runtimes/hotspot/vm.h"

/* The name of a DeoptReason, such as "range_check", or NULL if this JVM has no such reason. A JVMCI compiler gives
 * meanings of its own to three of C2's numbers. */
const char *trap_reason_name(const struct vm *vm, int64_t reason, bool is_jvmci);

/* Decodes a trap request, the number that compiled code hands to the trap's handler. Returns false if it is none. */
bool trap_request_decode(const struct vm *vm, int32_t request, bool is_jvmci, const char **ret_reason,
			 const char **ret_action);
