/* "hotasmctl list", "status", "mark", "pause", "resume" and "rm": the commands that show, steer and remove the
 * daemon's trials without reading their profiles. */

#include <time.h>

#include "client/commands/commands.h"
#include "client/commands/daemon_connection.h"
#include "client/render/json.h"
#include "common/bounds.h"
#include "common/text.h"
#include "common/trial_names.h"

static json_t *describe(const Hotasm__Trial *trial)
{
	json_t *object = json_trial(trial, trial->elapsed_ns, trial->delay_ns), *events = json_array();
	for (size_t i = 0; i < trial->n_events; i++)
		json_array_append_new(events, json_string(trial->events[i]));
	json_object_update_new(object, json_pack("{so so so}", "events", events, "samples", json_count(trial->samples),
						 "profile_bytes", json_count(trial->profile_bytes)));
	json_object_update_new(object, json_pack("{sb so ss}", "paused", trial->is_paused, "paused_seconds",
						 json_seconds(trial->paused_ns), "phase", trial->phase));
	return object;
}

static const char *state_name(const Hotasm__Trial *trial)
{
	return trial->is_paused ? "paused" : end_name(trial->end);
}

static const char *start_time(const Hotasm__Trial *trial, char text[static 32])
{
	time_t seconds = (time_t)(trial->started_unix_ns / NS_PER_S);
	struct tm local;
	return localtime_r(&seconds, &local) && strftime(text, 32, "%F %T", &local) ? text : "?";
}

static void print_table(const Hotasm__Reply *reply, bool with_uids)
{
	size_t width = strlen("NAME");
	for (size_t i = 0; i < reply->n_trials; i++)
		width = MAX(width, text_width(reply->trials[i]->name));
	printf("%6s  %-*s  %s%-11s  %-19s  %8s  %9s  %7s  %s\n", "ID", (int)width, "NAME",
	       with_uids ? "       UID  " : "", "STATE", "STARTED", "SECONDS", "SAMPLES", "PID", "COMMAND");
	for (size_t i = 0; i < reply->n_trials; i++) {
		const Hotasm__Trial *trial = reply->trials[i];
		const char *name = trial->name[0] ? trial->name : "-";
		char started[32];
		printf("%6" PRIu64 "  %s%*s  ", trial->id, name, (int)(width - text_width(name)), "");
		if (with_uids)
			printf("%10u  ", trial->uid);
		printf("%-11s  %-19s  %8.1f  %9" PRIu64 "  %7u  %s\n", state_name(trial), start_time(trial, started),
		       (double)trial->elapsed_ns / NS_PER_S, trial->samples, trial->pid, trial->command);
	}
}

int command_list(struct options *options)
{
	_cleanup_(daemon_connection_close) struct daemon_connection connection = DAEMON_CONNECTION_CLOSED;
	_cleanup_message_ Hotasm__Reply *reply = NULL;
	int r = daemon_connection_open(&connection, options, false);
	if (r >= 0)
		r = daemon_connection_list(&connection, options->everyone, &reply);
	if (r < 0)
		return daemon_connection_log_failure(&connection);

	if (options->view.format == FORMAT_JSON) {
		json_t *trials = json_array();
		for (size_t i = 0; i < reply->n_trials; i++)
			json_array_append_new(trials, describe(reply->trials[i]));
		json_print(json_pack("{si so}", "format", JSON_FORMAT_VERSION, "trials", trials), stdout);
	} else if (reply->n_trials > 0) {
		print_table(reply, options->everyone);
	} else {
		log_info("no trials. Start one with \"hotasmctl start --pid PID\".");
	}
	for (size_t i = 0; i < reply->n_notes; i++)
		log_info("%s.", reply->notes[i]);
	return EXIT_SUCCESS;
}

int command_status(struct options *options)
{
	_cleanup_(daemon_connection_close) struct daemon_connection connection = DAEMON_CONNECTION_CLOSED;
	_cleanup_message_ Hotasm__Reply *reply = NULL;
	int r = daemon_connection_open(&connection, options, false);
	if (r >= 0)
		r = daemon_connection_ask(&connection, HOTASM__REQUEST__BODY_STATUS, options->arguments.items[0],
					  &reply, NULL);
	if (r < 0)
		return daemon_connection_log_failure(&connection);

	const Hotasm__Trial *trial = reply->trials[0];
	if (options->view.format == FORMAT_JSON) {
		json_print(json_pack("{si so}", "format", JSON_FORMAT_VERSION, "trial", describe(trial)), stdout);
		return EXIT_SUCCESS;
	}
	char started[32];
	printf("Trial:    %" PRIu64 "%s%s\n", trial->id, trial->name[0] ? ", " : "", trial->name);
	printf("State:    %s%s%s\n", state_name(trial), trial->end_detail[0] ? ": " : "", trial->end_detail);
	printf("Target:   %s", trial->command);
	if (trial->pid)
		printf(" (pid %u)", trial->pid);
	printf("\nStarted:  %s\nEvents:   ", start_time(trial, started));
	for (size_t i = 0; i < trial->n_events; i++)
		printf("%s%s", i ? "," : "", trial->events[i]);
	if (trial->frequency_hz)
		printf(" at %u Hz\n", trial->frequency_hz);
	else
		printf(" every %" PRIu64 "\n", trial->period);
	printf("Backend:  %s\nSamples:  %" PRIu64 " in %.3f s\n", backend_name(trial->backend), trial->samples,
	       (double)trial->elapsed_ns / NS_PER_S);
	if (trial->paused_ns)
		printf("Paused:   for %.3f s besides\n", (double)trial->paused_ns / NS_PER_S);
	if (trial->phase[0])
		printf("Phase:    %s\n", trial->phase);
	return EXIT_SUCCESS;
}

static int switch_trial(const struct options *options, Hotasm__Request__BodyCase what, const char *trial,
			const char *phase)
{
	_cleanup_(daemon_connection_close) struct daemon_connection connection = DAEMON_CONNECTION_CLOSED;
	int r = daemon_connection_open(&connection, options, false);
	if (r >= 0)
		r = daemon_connection_switch(&connection, what, trial, phase);
	return r < 0 ? daemon_connection_log_failure(&connection) : EXIT_SUCCESS;
}

int command_mark(struct options *options)
{
	return switch_trial(options, HOTASM__REQUEST__BODY_MARK, options->arguments.items[1],
			    options->arguments.items[0]);
}

int command_pause(struct options *options)
{
	return switch_trial(options, HOTASM__REQUEST__BODY_PAUSE, options->arguments.items[0], NULL);
}

int command_resume(struct options *options)
{
	return switch_trial(options, HOTASM__REQUEST__BODY_RESUME, options->arguments.items[0], NULL);
}

int command_rm(struct options *options)
{
	_cleanup_(daemon_connection_close) struct daemon_connection connection = DAEMON_CONNECTION_CLOSED;
	if (daemon_connection_open(&connection, options, false) < 0)
		return daemon_connection_log_failure(&connection);
	int status = EXIT_SUCCESS;
	vec_foreach(name, &options->arguments) {
		int r = daemon_connection_ask(&connection, HOTASM__REQUEST__BODY_REMOVE, *name, NULL, NULL);
		if (r < 0)
			status = daemon_connection_log_failure(&connection);
		if (daemon_connection_is_outage(r))
			break;
	}
	return status;
}
