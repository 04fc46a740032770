#include "client/commands/commands.h"
#include "client/commands/recording.h"
#include "client/report/render.h"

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
	_cleanup_vec_ byte_vec file = { 0 };
	_cleanup_(profile_freep) struct profile *profile = NULL;
	if (link_open(&link, options, true) < 0 || recording_start(&recording, &link, NULL) < 0 ||
	    link_ask(&link, HOTASM__REQUEST__BODY_STOP, recording.id, NULL, &file) < 0 ||
	    profile_parse(cursor_of(file.items, file.count), &profile, &link.failure) < 0)
		return link_log_failure(&link);
	if (profile->data->n_count_threads == 0)
		return log_failure(EXIT_FAILURE, "cannot read the threads of pid %u: %s. Try again.",
				   profile->trial->pid,
				   profile->trial->end_detail[0] ? profile->trial->end_detail : "it has exited");
	threads_report_print(profile, options->view.format, stdout);
	return EXIT_SUCCESS;
}
