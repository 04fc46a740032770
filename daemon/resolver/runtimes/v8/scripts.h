/* The scripts of one isolate, and the functions in them (src/objects/script.h, shared-function-info.h, scope-info.h). A
 * script is known by its id, and a function by its script and the position at which it starts. Neither changes when the
 * collector moves the objects. */
#pragma once

#include "daemon/resolver/runtimes/v8/isolate.h"

#define V8_SHARED_INFO_DATA 8 /* its bytecode, its Sparkplug code, or what it has before it is compiled */
#define V8_SCRIPT_FUNCTIONS 88

struct v8_script {
	int32_t id;
	/* These are read with its first function that has a sample. */
	char *name;
	u32_vec line_starts; /* empty if the source cannot be read */
	int32_t first_line, first_column;
	uint64_t failed_ns; /* when its source first could not be read */

	/* The rest is function_index.c's. */
	uint64_t object, functions; /* the Script and its array of SharedFunctionInfos, as of the index's epoch */
	uint32_t length;            /* of its source, or UINT32_MAX if that is not known */
	struct map slots;           /* a function's place in that array plus 1, by its start and a number from 0 */
	byte_vec is_indexed;
	uint64_t indexed_ns;
	bool is_listed;
};

/* All zeroes is an empty set. */
struct v8_scripts {
	struct map by_id;
	/* The rest is function_index.c's. */
	VEC(struct v8_script *) listed; /* as the isolate lists them; that of the latest find comes last */
	uint64_t epoch, listed_ns;
	struct map by_address;
	struct map by_bytecode; /* the SharedFunctionInfo of each BytecodeArray that has been come across */
	struct map visited;     /* the script's id and the slot of each of those */
};

struct v8_function {
	uint32_t method, file; /* in the catalog; `method` is 0 for no function */
	int32_t script, start;
};

/* Finds or adds the entry for a Script, and updates its addresses. */
struct v8_script *v8_scripts_note(struct v8 *v8, struct v8_scripts *scripts, const struct v8_object *script);
void v8_script_free(struct v8_script *script);
void v8_scripts_clear(struct v8_scripts *scripts);

/* The position in its script at which the function of a SharedFunctionInfo starts, or -1. */
int32_t v8_function_read_start(struct v8 *v8, const struct v8_object *shared_info);

/* Reads the function of a SharedFunctionInfo, and adds its name to the catalog. */
bool v8_function_read(struct v8 *v8, struct v8_scripts *scripts, uint64_t shared_info, struct v8_function *ret);

/* The inline frame for a position in a function's script, which may be -1. */
uint32_t v8_function_frame(const struct v8 *v8, const struct v8_scripts *scripts, const struct v8_function *function,
			   int32_t position, uint32_t parent);
