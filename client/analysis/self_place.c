#include "client/analysis/self_place.h"

#include "common/script_names.h"

static bool is_interpreted_method(const struct profile *profile, uint32_t location)
{
	const char *origin = profile_string(profile, profile_code_at(profile, location)->origin);
	return streq(origin, INTERPRETER_ORIGIN) || streq(origin, PYTHON_ORIGIN);
}

/* A stack has the interpreted method as the caller of the bytecode's routine, so a profile without stacks never tells.
 */
uint32_t self_place_interpreted_frame(const struct profile *profile, struct profile_stack stack)
{
	if (stack.parent == 0 || !profile_code_at(profile, stack.location)->is_interpreter)
		return 0;
	/* A stack may also end in an interpreted JavaScript function itself. */
	uint32_t own_frame = profile_location(profile, stack.location).frame;
	if (script_column_is_encoded(profile_frame(profile, own_frame).bytecode_index))
		return 0;
	uint32_t caller = profile_stack(profile, stack.parent).location;
	return is_interpreted_method(profile, caller) ? profile_location(profile, caller).frame : 0;
}

struct self_place self_place_of(const struct profile *profile, uint32_t stack)
{
	struct profile_stack sampled = profile_stack(profile, stack);
	return self_place_at(profile, sampled.location, self_place_interpreted_frame(profile, sampled));
}
