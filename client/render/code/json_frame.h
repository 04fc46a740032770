/* An inline frame as the JSON has it, in each list of "frames". */
#pragma once

#include <jansson.h>

#include "client/profile/profile.h"
#include "common/script_names.h"

static inline json_t *json_frame(const struct profile *profile, uint32_t id, bool is_approximate)
{
	struct profile_frame frame = profile_frame(profile, id);
	json_t *object = json_pack("{ss ss sI}", "method", profile_method(profile, frame.method), "file",
				   profile_string(profile, frame.file), "line", (json_int_t)frame.line);
	if (frame.bytecode_index >= 0)
		json_object_set_new(object, "bci", json_integer(frame.bytecode_index));
	if (script_column_decode(frame.bytecode_index))
		json_object_set_new(object, "column", json_integer(script_column_decode(frame.bytecode_index)));
	if (frame.operation)
		json_object_set_new(object, "bytecode", json_string(profile_string(profile, frame.operation)));
	if (is_approximate)
		json_object_set_new(object, "approximate", json_true());
	return object;
}
