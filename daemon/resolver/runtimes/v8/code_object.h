/* Reads a Code or a BytecodeArray as it is now, and finds the Code around an instruction with no help from registers.
 */
#pragma once

#include "daemon/resolver/runtimes/v8/positions.h"
#include "daemon/resolver/runtimes/v8/scripts.h"

enum v8_tier {
	V8_IGNITION, /* bytecode */
	V8_SPARKPLUG,
	V8_MAGLEV,
	V8_TURBOFAN,
	V8_REGEXP,
	V8_STUB, /* any other code in the heap, such as a wrapper between JavaScript and WebAssembly */
};

/* The members after `size` are tagged values, or 0 where the tier has none. */
struct v8_code_object {
	enum v8_tier tier;
	int32_t optimization_id; /* no two optimized codes of an isolate have the same */
	uint64_t start;
	uint32_t size;
	uint64_t object;
	uint64_t positions; /* for Sparkplug, its table of bytecode offsets */
	uint64_t bytecode_array;
	uint64_t shared_info, literals, inlining; /* from the deoptimization data */
};

/* A call that the optimizing compiler replaced by the callee's code. */
struct v8_inlining {
	struct v8_position call;
	int32_t literal; /* the callee's index among the code's literals, or -1 for the code's own function */
	struct v8_function function; /* the callee, once it has been read */
};

struct v8_code_tables {
	v8_position_vec positions;
	VEC(struct v8_inlining) inlinings;
};

/* Finds the code around an address in a page. *header_map is the first word of every object that holds instructions; if
 * it is 0, it is learned. */
bool v8_code_object_find(struct v8 *v8, uint64_t page, uint64_t address, uint64_t *header_map,
			 struct v8_code_object *ret);

bool v8_code_object_of_bytecode(struct v8 *v8, uint64_t value, struct v8_code_object *ret);

/* Where the function of a BytecodeArray starts in its script, or -1. */
int32_t v8_bytecode_read_start(struct v8 *v8, uint64_t bytecode_array);

/* Tables that cannot be read stay empty. */
void v8_code_tables_read(struct v8 *v8, const struct v8_code_object *object, struct v8_code_tables *ret);
void v8_code_tables_clear(struct v8_code_tables *tables);
