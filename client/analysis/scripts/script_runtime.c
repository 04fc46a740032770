#include "client/analysis/scripts/script_runtime.h"

#include "common/script_names.h"

/* A JVM's interpreter has the same origin as V8's, but a Java method's signature starts with a bracket. */
enum script_runtime script_runtime_of_function(const struct profile *profile, const struct profile_code *code)
{
	const char *origin = profile_string(profile, code->origin);
	if (code->path)
		return SCRIPT_NONE;
	if (streq(origin, PYTHON_ORIGIN))
		return SCRIPT_CPYTHON;
	if (streq(origin, "turbofan") || streq(origin, "maglev") || streq(origin, "sparkplug"))
		return SCRIPT_V8;
	bool has_place = profile_method_signature(profile, code->method)[0] == ' ';
	return has_place && streq(origin, INTERPRETER_ORIGIN) ? SCRIPT_V8 : SCRIPT_NONE;
}

bool script_name_is_of_v8(const char *name)
{
	return starts_with(name, "Builtins_");
}

bool script_code_is_of_v8(const struct profile *profile, const struct profile_code *code)
{
	const char *origin = profile_string(profile, code->origin), *name = profile_method_name(profile, code->method);
	if (script_runtime_of_function(profile, code) == SCRIPT_V8)
		return true;
	if (streq(origin, INTERPRETER_ORIGIN))
		return script_name_is_of_v8(name);
	return streq(origin, V8_BUILTIN_ORIGIN) || streq(origin, "regexp");
}

enum script_runtime script_runtime_of_module(const char *name)
{
	if (streq(name, "node") || streq(name, "nodejs") || starts_with(name, "libnode.so"))
		return SCRIPT_V8;
	return starts_with(name, "python3") || starts_with(name, "libpython3") ? SCRIPT_CPYTHON : SCRIPT_NONE;
}

enum script_runtime script_runtime_of_warning(const char *code)
{
	if (starts_with(code, "v8-"))
		return SCRIPT_V8;
	return starts_with(code, "python-") ? SCRIPT_CPYTHON : SCRIPT_NONE;
}

bool script_runtime_is_in(const struct profile *profile, enum script_runtime runtime)
{
	vec_foreach(warning, &profile->warnings)
		if (script_runtime_of_warning(warning->code) == runtime)
			return true;
	vec_foreach(code, &profile->codes)
		if (script_runtime_of_function(profile, code) == runtime ||
		    script_runtime_of_module(base_name(profile_string(profile, code->path))) == runtime)
			return true;
	return script_runtime_of_module(base_name(profile_string(profile, profile->program_path))) == runtime;
}
