#include "client/analysis/self_place.h"

static bool is_in_interpreter(const struct profile *profile, uint32_t location)
{
	return streq(profile_string(profile, profile_code_at(profile, location)->origin), INTERPRETER_ORIGIN);
}

/* A stack has the interpreted method as the caller of the bytecode's routine, so a profile without stacks never tells.
 */
uint32_t self_place_interpreted_frame(const struct profile *profile, struct profile_stack stack)
{
	if (stack.parent == 0 || !is_in_interpreter(profile, stack.location))
		return 0;
	uint32_t caller = profile_stack(profile, stack.parent).location;
	return is_in_interpreter(profile, caller) ? profile_location(profile, caller).frame : 0;
}

struct self_place self_place_of(const struct profile *profile, uint32_t stack)
{
	struct profile_stack sampled = profile_stack(profile, stack);
	return self_place_at(profile, sampled.location, self_place_interpreted_frame(profile, sampled));
}
