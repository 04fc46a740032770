#include "client/analysis/frame_text.h"

char *frame_text(const struct profile *profile, const char *name, uint32_t file, uint32_t line)
{
	const char *file_name = base_name(profile_string(profile, file));
	if (line)
		return xasprintf("%s (%s:%u)", name, file_name, line);
	return file_name[0] ? xasprintf("%s (%s)", name, file_name) : xstrdup(name);
}

char *frame_text_at(const struct profile *profile, struct short_names *names, uint32_t location)
{
	const char *outer_method =
		short_names_get(names, profile_method(profile, profile_code_at(profile, location)->method));
	uint32_t innermost = profile_location(profile, location).frame;
	if (innermost == 0)
		return xstrdup(outer_method);
	struct profile_frame frame = profile_frame(profile, innermost);
	const char *name = short_names_get(names, profile_method(profile, frame.method));
	_cleanup_free_ char *text = frame_text(profile, name, frame.file, frame.line);
	if (frame.parent == 0)
		return take_ptr(text);
	return xasprintf("%s, inlined in %s", text, outer_method);
}
