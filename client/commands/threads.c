/* The "threads" command: a thread dump. It runs a snapshot trial, which takes one stack of each thread, and prints it.
 */

#include "client/analysis/scripts/original_lines.h"
#include "client/commands/commands.h"
#include "client/commands/output.h"
#include "client/commands/recording/recording.h"
#include "client/render/render.h"

#define MAX_SNAPSHOT_ATTEMPTS 3

/* Returns -ERESTART if a restart of the daemon may have spoiled or removed the trial. */
static int try_snapshot(struct recording *recording, struct daemon_connection *connection, byte_vec *file)
{
	int r = recording_start(recording, connection, NULL);
	if (r < 0)
		return r;
	unsigned lost_before = connection->lost_connections;
	_cleanup_message_ Hotasm__Reply *reply = NULL;
	r = daemon_connection_ask(connection, HOTASM__REQUEST__BODY_STOP, recording->id, &reply, file);
	if (r == -EPERM && connection->lost_connections != lost_before)
		return fail(&connection->failure, -ERESTART, "the daemon keeps restarting. See its log");
	if (r < 0 || reply->trials[0]->end != HOTASM__END__INTERRUPTED || daemon_connection_is_private(connection))
		return r;
	/* A daemon that is shutting down still serves its open connections, so reconnect to reach the next daemon. */
	daemon_connection_disconnect(connection);
	return fail(&connection->failure, -ERESTART, "cannot read the threads of pid %u: %s. Try again",
		    reply->trials[0]->pid, reply->trials[0]->end_detail);
}

static int take_snapshot(struct recording *recording, struct daemon_connection *connection, struct profile **ret)
{
	_cleanup_vec_ byte_vec file = { 0 };
	int r = -ERESTART;
	for (int i = 0; i < MAX_SNAPSHOT_ATTEMPTS && r == -ERESTART; i++) {
		vec_free(&file);
		r = try_snapshot(recording, connection, &file);
	}
	return r < 0 ? r : profile_parse(cursor_of(file.items, file.count), ret, &connection->failure);
}

int command_threads(struct options *options)
{
	_cleanup_(recording_clear) struct recording recording;
	vec_add(&options->events, "wall");
	int status = recording_init(&recording, options, true);
	if (status != 0)
		return status;
	recording.request.is_snapshot = recording.request.is_transient = true;
	recording.request.stack_bytes = UINT32_MAX;

	_cleanup_(daemon_connection_close) struct daemon_connection connection = DAEMON_CONNECTION_CLOSED;
	_cleanup_(profile_freep) struct profile *profile = NULL;
	if (daemon_connection_open(&connection, options, true) < 0)
		return daemon_connection_log_failure(&connection);
	if (take_snapshot(&recording, &connection, &profile) < 0)
		return daemon_connection_log_failure(&connection);
	if (profile->count_rows == 0)
		return log_failure(EXIT_FAILURE, "cannot read the threads of pid %u: %s. Try again.",
				   profile->trial->pid,
				   profile->trial->end_detail[0] ? profile->trial->end_detail : "it has exited");
	original_lines_apply(&profile, 1, &options->view);
	struct output output;
	options->may_page = false;
	if (output_open_report(&output, options, &options->view) != 0)
		return EXIT_FAILURE;
	/* Each thread takes most of a KiB, and each write to a pipe wakes its reader. */
	static char buffer[64 * KIB];
	setvbuf(output.stream, buffer, _IOFBF, sizeof(buffer));
	threads_report_print(profile, &options->view, output.stream);
	return output_close(&output);
}
