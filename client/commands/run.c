/* "hotasmctl run": profiles a command from its exec to its exit, reports, and exits with the command's status. */

#include "client/commands/commands.h"
#include "client/commands/output.h"
#include "client/commands/recording/launch.h"
#include "client/commands/recording/recording.h"

/* The exit statuses for run's own failures, which are those of env(1) and timeout(1). */
enum {
	EXIT_RUN_FAILED = 125,
	EXIT_NOT_EXECUTABLE = 126,
	EXIT_NOT_FOUND = 127
};

int command_run(struct options *options)
{
	char *const *argv = (char *const *)options->arguments.items;
	_cleanup_(recording_clear) struct recording recording;
	if (recording_init(&recording, options, false) != 0)
		return EXIT_RUN_FAILED;
	if (output_check_paths(options) != 0)
		return EXIT_RUN_FAILED;
	struct launch launch;
	int r = launch_prepare(&launch, argv);
	if (r < 0)
		return log_failure(EXIT_RUN_FAILED, "cannot start a process: %s.", strerror(-r));

	vec_add(&recording.pids, (uint32_t)launch.pid);
	recording.request.from_exec = recording.request.is_attached = true;
	recording.request.command = (char *)base_name(argv[0]);
	_cleanup_(daemon_connection_close) struct daemon_connection connection = DAEMON_CONNECTION_CLOSED;
	connection.launches = LAUNCHES_ONE;
	r = daemon_connection_open(&connection, options, true);
	if (r >= 0)
		r = recording_start(&recording, &connection, NULL);
	if (r < 0) {
		launch_abandon(&launch);
		daemon_connection_log_failure(&connection);
		return EXIT_RUN_FAILED;
	}

	_cleanup_free_ char *socket_path = daemon_connection_shared_path(&connection);
	launch_tell_trial(&launch, recording.id, socket_path);
	int status = launch_run(&launch);
	if (status < 0) {
		daemon_connection_ask(&connection, HOTASM__REQUEST__BODY_REMOVE, recording.id, NULL, NULL);
		return log_failure(status == -ENOENT ? EXIT_NOT_FOUND : EXIT_NOT_EXECUTABLE,
				   "cannot run %s: %s. Check the name and your PATH.", argv[0], strerror(-status));
	}
	_cleanup_vec_ byte_vec file = { 0 };
	/* A pager would hide the command's own output, and hold back its status. */
	options->may_page = false;
	options->wants_report = true;
	r = recording_stop(&recording, &connection, &file);
	if (r < 0)
		daemon_connection_log_failure(&connection);
	else if (output_deliver(options, &file, "the profile") == 0)
		return status;
	/* A daemon's outage is no fault of the user's, and must not fail a command that passed. */
	if (daemon_connection_is_outage(r) || r == -EAGAIN)
		return status;
	return log_failure(EXIT_RUN_FAILED, "the command itself exited with status %d.", status);
}
