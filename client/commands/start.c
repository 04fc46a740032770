#include "client/commands/commands.h"
#include "client/commands/output.h"
#include "client/commands/recording.h"

int command_start(struct options *options)
{
	_cleanup_(recording_clear) struct recording recording;
	int status = recording_init(&recording, options, true);
	if (status == 0)
		status = output_check_paths(options);
	if (status != 0)
		return status;

	bool waits = options->wants_report || options->save_path || options->is_attached || options->is_dry_run;
	recording.request.is_transient = options->is_dry_run;
	recording.request.is_attached = waits;
	_cleanup_(link_close) struct link link = LINK_CLOSED;
	_cleanup_message_ Hotasm__Reply *reply = NULL;
	if (link_open(&link, options, waits) < 0 || recording_start(&recording, &link, &reply) < 0)
		return link_log_failure(&link);
	uint32_t frequency_hz = reply->trials[0]->frequency_hz;
	if (options->frequency_hz > frequency_hz && options->frequency_hz != UINT32_MAX)
		log_warning("%" PRIu64 " Hz is above the limit; sampling at %u Hz.", options->frequency_hz,
			    frequency_hz);
	if (options->is_dry_run)
		return link_ask(&link, HOTASM__REQUEST__BODY_REMOVE, recording.id, NULL, NULL) < 0
			       ? link_log_failure(&link)
			       : EXIT_SUCCESS;
	if (!waits || options->is_attached) {
		puts(recording.id);
		fflush(stdout);
	}
	if (!waits)
		return EXIT_SUCCESS;

	_cleanup_vec_ byte_vec file = { 0 };
	if (recording_finish(&recording, &link, options->is_attached ? STDIN_FILENO : -1, &file) < 0)
		return link_log_failure(&link);
	return output_deliver(options, &file, "the profile");
}
