#include "client/export/frame_type.h"

#include "client/analysis/scripts/script_runtime.h"

/* Go and Rust have types of their own. Only the source file of the function itself, and not of one that is inlined in
 * it, tells its language. */
static const char *type_in_file(const struct profile *profile, uint32_t location)
{
	struct profile_frame frame = profile_frame(profile, profile_location(profile, location).frame);
	while (frame.parent != 0)
		frame = profile_frame(profile, frame.parent);
	const char *file = profile_string(profile, frame.file);
	if (ends_with(file, ".go"))
		return "go";
	return ends_with(file, ".rs") ? "rust" : "native";
}

/* CPython and V8 mark the names that they put in a perf map. */
static const char *type_in_perf_map(const char *name)
{
	if (starts_with(name, "py::"))
		return "cpython";
	return starts_with(name, "JS:") ? "v8js" : NULL;
}

static bool is_of_jvm(const char *origin)
{
	return streq(origin, INTERPRETER_ORIGIN) || streq(origin, "runtime stub") || streq(origin, "virtual thread") ||
	       starts_with(origin, "c1, level ") || ends_with(origin, ", level 4");
}

const char *frame_type_of(const struct profile *profile, uint32_t location)
{
	const struct profile_code *code = profile_code_at(profile, location);
	const char *origin = profile_string(profile, code->origin);
	if (code->path)
		return type_in_file(profile, location);
	if (streq(origin, "[kernel]"))
		return "kernel";
	if (script_runtime_of_function(profile, code) == SCRIPT_CPYTHON)
		return "cpython";
	if (script_code_is_of_v8(profile, code))
		return "v8js";
	if (streq(origin, "jit"))
		return type_in_perf_map(profile_method_name(profile, code->method));
	return is_of_jvm(origin) ? "jvm" : NULL;
}
