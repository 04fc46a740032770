/* Turns --all and --cgroup into a request. The daemon takes no paths, so a cgroup goes by its id. */
#pragma once

#include "client/commands/options.h"
#include "common/log.h"

static inline bool system_wide_is_wanted(const struct options *options)
{
	return options->is_whole_machine || options->cgroup_path;
}

/* Sets the request's target and its `command`, which is *ret_command, for the caller to free. Returns -EINVAL for
 * flags that do not go together. */
int system_wide_from_options(const struct options *options, Hotasm__Start *request, char **ret_command,
			     struct failure *failure);
