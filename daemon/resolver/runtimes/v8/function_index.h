/* Finds the function of a BytecodeArray. Neither that nor the Sparkplug code made from it points to its
 * SharedFunctionInfo, but its first source position is where the function starts. So each script's functions are
 * indexed by their starts, which no collection changes, and a candidate is right if it points to the bytecode. A
 * function is read for the index once, and only when a search gets as far as its script. */
#pragma once

#include "daemon/resolver/runtimes/v8/scripts.h"

/* The BytecodeArray that a value is, or that it leads to as Sparkplug code or InterpreterData; or 0. */
uint64_t v8_bytecode_of(struct v8 *v8, uint64_t value);

/* The SharedFunctionInfo of bytecode that ran at time_ns, or 0. `closure` may be its JSFunction, or anything else. */
uint64_t v8_function_index_find(struct v8 *v8, struct v8_isolate *isolate, uint64_t bytecode_array, int32_t start,
				uint64_t closure, uint64_t time_ns);

/* Reads the isolate's list of scripts, and frees what is known of those that it no longer has. */
void v8_function_index_list_scripts(struct v8 *v8, struct v8_isolate *isolate);
