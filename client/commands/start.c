/* "hotasmctl start": starts a trial on running processes. It prints the trial's id and returns, or waits for the end
 * and delivers the profile. */

#include <signal.h>

#include "client/commands/commands.h"
#include "client/commands/output.h"
#include "client/commands/recording/recording.h"

/* Prints the trial's id. If that fails the trial is removed, since it would run on with nobody knowing of it.
 * Returns an exit status. */
static int print_id(const struct recording *recording, struct daemon_connection *connection)
{
	sighandler_t before = signal(SIGPIPE, SIG_IGN);
	puts(recording->id);
	int status = output_close(&(struct output){ .stream = stdout });
	if (status != 0 &&
	    daemon_connection_ask(connection, HOTASM__REQUEST__BODY_REMOVE, recording->id, NULL, NULL) < 0)
		log_error("cannot remove trial %s: %s.", recording->id, connection->failure.message);
	signal(SIGPIPE, before);
	return status;
}

int command_start(struct options *options)
{
	options->is_attached |= options->takes_control;
	_cleanup_(recording_clear) struct recording recording;
	int status = recording_init(&recording, options, true);
	if (status == 0)
		status = output_check_paths(options);
	if (status != 0)
		return status;

	bool waits = options->wants_report || options->save_path || options->is_attached || options->is_dry_run;
	recording.request.is_transient = options->is_dry_run;
	recording.request.is_attached = waits;
	_cleanup_(daemon_connection_close) struct daemon_connection connection = DAEMON_CONNECTION_CLOSED;
	_cleanup_message_ Hotasm__Reply *reply = NULL;
	int r = daemon_connection_open(&connection, options, waits);
	if (r >= 0)
		r = recording_start(&recording, &connection, &reply);
	if (r < 0)
		return daemon_connection_log_failure(&connection);
	uint32_t frequency_hz = reply->trials[0]->frequency_hz;
	if (options->frequency_hz > frequency_hz && options->frequency_hz != UINT32_MAX)
		log_warning("%" PRIu64 " Hz is above the limit; sampling at %u Hz.", options->frequency_hz,
			    frequency_hz);
	if (options->is_dry_run) {
		recording_discard(&recording, &connection);
		return EXIT_SUCCESS;
	}
	if (!waits || options->is_attached)
		status = print_id(&recording, &connection);
	if (!waits || status != 0)
		return status;

	_cleanup_vec_ byte_vec file = { 0 };
	if (recording_finish(&recording, &connection, options->is_attached ? STDIN_FILENO : -1, &file) < 0)
		return daemon_connection_log_failure(&connection);
	return output_deliver(options, &file, "the profile");
}
