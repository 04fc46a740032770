#include "client/analysis/frame_text.h"

char *frame_text(const struct profile *profile, uint32_t method, uint32_t file, uint32_t line)
{
	const char *name = profile_method(profile, method), *file_name = base_name(profile_string(profile, file));
	if (line)
		return xasprintf("%s (%s:%u)", name, file_name, line);
	return file_name[0] ? xasprintf("%s (%s)", name, file_name) : xstrdup(name);
}

char *frame_text_at(const struct profile *profile, uint32_t location)
{
	const char *outer_method = profile_method(profile, profile_code_at(profile, location)->method);
	uint32_t innermost = profile_location(profile, location).frame;
	if (innermost == 0)
		return xstrdup(outer_method);
	struct profile_frame frame = profile_frame(profile, innermost);
	_cleanup_free_ char *text = frame_text(profile, frame.method, frame.file, frame.line);
	if (frame.parent == 0)
		return take_ptr(text);
	return xasprintf("%s, inlined in %s", text, outer_method);
}
