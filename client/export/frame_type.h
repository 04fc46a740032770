/* The kind of code in a frame, in the words of OpenTelemetry's attribute "profile.frame.type". */
#pragma once

#include "client/profile/profile.h"

/* Returns a static string, or NULL if the profile cannot tell for sure, as for most code in a perf map. */
const char *frame_type_of(const struct profile *profile, uint32_t location);
