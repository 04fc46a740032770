/* Tells the code of V8 and of CPython from all other code of a profile. */
#pragma once

#include "client/profile/profile.h"

enum script_runtime {
	SCRIPT_NONE,
	SCRIPT_V8,
	SCRIPT_CPYTHON,
};

/* Whose script a code is a function of. That leaves out the runtime's own code, and names from a perf map. */
enum script_runtime script_runtime_of_function(const struct profile *profile, const struct profile_code *code);

/* Whether a name is that of a builtin or a bytecode's handler of V8. */
bool script_name_is_of_v8(const char *name);

/* Whether V8 made a code, for a JavaScript function or for its own use. */
bool script_code_is_of_v8(const struct profile *profile, const struct profile_code *code);

/* Whose executable or library a file is, by its last name. */
enum script_runtime script_runtime_of_module(const char *name);

/* Which runtime a warning of the daemon's says could not be read. */
enum script_runtime script_runtime_of_warning(const char *code);

/* Whether a profile's program is a runtime's, or it has any code of one, or a warning about one. */
bool script_runtime_is_in(const struct profile *profile, enum script_runtime runtime);
