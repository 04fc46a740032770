/* The event loop, and the state that the parts of the service share. */
#pragma once

#include <stdbool.h>

struct service_options {
	const char *socket_path, *state_path;
	const char *config_path;
	bool is_config_optional;
	bool is_private; /* serve the one connection on SPAWN_FIRST_FD, keep nothing, and exit when it closes */
};

/* Returns the exit status. */
int service_run(const struct service_options *options);

/* Only reads the configuration. Returns the exit status. */
int service_check_config(const struct service_options *options);
