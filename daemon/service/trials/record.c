#include "daemon/service/trials/record.h"

#include "common/os/clock.h"
#include "common/text.h"

#define MAX_COMMAND_BYTES 256

static void set_text(char **field, const char *text)
{
	_cleanup_free_ char *cut = xstrndup(text, sizeof(struct failure));
	free(*field);
	*field = text_sanitize(cut);
}

void record_copy(struct record *record, const Hotasm__StoredTrial *from)
{
	Hotasm__Trial *info = &record->info;
	*record = (struct record){ *from, *from->trial };
	record->stored.trial = info;
	record->stored.base.n_unknown_fields = info->base.n_unknown_fields = 0;
	info->name = info->command = info->end_detail = NULL;
	set_text(&info->name, from->trial->name);
	set_text(&info->command, from->trial->command);
	set_text(&info->end_detail, from->trial->end_detail);
	/* With room for the default event. */
	info->events = xcalloc(MAX(info->n_events, 1), sizeof(char *));
	for (size_t i = 0; i < info->n_events; i++)
		set_text(&info->events[i], from->trial->events[i]);
}

void record_from_request(struct record *record, const Hotasm__Start *request, const struct caller *caller,
			 uid_t account, uint64_t id)
{
	char *events[MAX_EVENTS] = { 0 }, command[MAX_COMMAND_BYTES];
	for (size_t i = 0; i < request->n_events; i++)
		events[i] = request->events[i]->name;
	copy_text(command, sizeof(command), request->command);

	Hotasm__Trial info = HOTASM__TRIAL__INIT;
	info.id = id;
	info.name = request->name;
	info.uid = caller->peer.uid;
	info.pid = request->pids[0];
	info.command = command;
	info.n_events = request->n_events;
	info.events = events;
	info.delay_ns = request->delay_ns;

	Hotasm__StoredTrial stored = HOTASM__STORED_TRIAL__INIT;
	stored.trial = &info;
	stored.pid_namespace = caller->pid_namespace;
	stored.session = request->session;
	stored.account = account;
	stored.is_transient = request->is_transient;
	record_copy(record, &stored);
}

void record_clear(struct record *record)
{
	for (size_t i = 0; i < record->info.n_events; i++)
		free(record->info.events[i]);
	free(record->info.events);
	free(record->info.name);
	free(record->info.command);
	free(record->info.end_detail);
}

void record_start(struct record *record, const struct status_message *report)
{
	Hotasm__Trial *info = &record->info;
	info->backend = (Hotasm__Backend)report->backend;
	info->frequency_hz = report->frequency_hz;
	info->period = report->period;
	info->started_unix_ns = clock_ns(CLOCK_REALTIME);
	if (!info->command[0])
		set_text(&info->command, report->command);
	if (info->n_events == 0)
		set_text(&info->events[info->n_events++], report->default_is_cycles ? "cycles" : "cpu-clock");
}

void record_end(struct record *record, enum trial_end end, const char *detail)
{
	record->info.end = (Hotasm__End)(end == END_RUNNING ? END_INTERRUPTED : end);
	set_text(&record->info.end_detail, detail);
}
