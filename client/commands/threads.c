#include "client/commands/commands.h"
#include "client/commands/recording/recording.h"
#include "client/render/render.h"

#define MAX_SNAPSHOT_ATTEMPTS 3

/* Returns -ERESTART if a restart of the daemon may have spoiled or removed the trial. */
static int try_snapshot(struct recording *recording, struct link *link, byte_vec *file)
{
	int r = recording_start(recording, link, NULL);
	if (r < 0)
		return r;
	unsigned lost_before = link->lost_connections;
	_cleanup_message_ Hotasm__Reply *reply = NULL;
	r = link_ask(link, HOTASM__REQUEST__BODY_STOP, recording->id, &reply, file);
	if (r == -EPERM && link->lost_connections != lost_before)
		return fail(&link->failure, -ERESTART, "the daemon keeps restarting. See its log");
	if (r < 0 || reply->trials[0]->end != HOTASM__END__INTERRUPTED || link_is_private(link))
		return r;
	/* A daemon that is going down still serves its old connections. */
	link_disconnect(link);
	return fail(&link->failure, -ERESTART, "cannot read the threads of pid %u: %s. Try again",
		    reply->trials[0]->pid, reply->trials[0]->end_detail);
}

static int take_snapshot(struct recording *recording, struct link *link, struct profile **ret)
{
	_cleanup_vec_ byte_vec file = { 0 };
	int r = -ERESTART;
	for (int i = 0; i < MAX_SNAPSHOT_ATTEMPTS && r == -ERESTART; i++) {
		vec_free(&file);
		r = try_snapshot(recording, link, &file);
	}
	return r < 0 ? r : profile_parse(cursor_of(file.items, file.count), ret, &link->failure);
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

	_cleanup_(link_close) struct link link = LINK_CLOSED;
	_cleanup_(profile_freep) struct profile *profile = NULL;
	if (link_open(&link, options, true) < 0 || take_snapshot(&recording, &link, &profile) < 0)
		return link_log_failure(&link);
	if (profile->data->n_count_threads == 0)
		return log_failure(EXIT_FAILURE, "cannot read the threads of pid %u: %s. Try again.",
				   profile->trial->pid,
				   profile->trial->end_detail[0] ? profile->trial->end_detail : "it has exited");
	threads_report_print(profile, options->view.format, stdout);
	return EXIT_SUCCESS;
}
