/* What the user chooses about the encoding. */
#pragma once

#include "common/base.h"

enum export_protocol {
	EXPORT_OTLP,
	EXPORT_PYROSCOPE
};

struct export_label {
	const char *key, *value;
};

/* What is the same for every interval. It must have passed export_settings_check(). */
struct export_settings {
	enum export_protocol protocol;
	const char *service; /* NULL: the trial's command or, with --all or --cgroup, each process's unit or name */
	const struct export_label *labels;
	size_t label_count;
};
