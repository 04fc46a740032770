/* hotasmd's main process: sets up the event loop, the configuration, the store and the socket, handles signals, and
 * shuts down. */
#pragma once

#include <stdbool.h>

struct service_options {
	const char *socket_path, *state_path;
	const char *config_path;
	bool is_config_optional;
	bool is_private; /* serve the connection on SPAWN_FIRST_FD, keep nothing, and exit when it closes */
};

/* Runs the daemon until it is told to stop. Returns the exit status. */
int service_run(const struct service_options *options);

/* Reads the configuration, and logs its first mistake or ambiguity. Returns the exit status. */
int service_check_config(const struct service_options *options);
