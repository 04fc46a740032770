#include "daemon/service/trials/metadata.h"

#include "common/os/clock.h"
#include "common/os/machine.h"
#include "common/text.h"

#define MAX_COMMAND_BYTES 256

static void set_text(char **field, const char *text)
{
	_cleanup_free_ char *cut = xstrndup(text, sizeof(struct failure));
	free(*field);
	*field = text_sanitize(cut);
}

/* The result has at least one slot: a request with no event gets the default from metadata_start(). */
static char **copy_texts(char *const *texts, size_t count)
{
	char **copies = xcalloc(MAX(count, 1), sizeof(char *));
	for (size_t i = 0; i < count; i++)
		set_text(&copies[i], texts[i]);
	return copies;
}

static void free_texts(char **texts, size_t count)
{
	for (size_t i = 0; i < count; i++)
		free(texts[i]);
	free(texts);
}

void metadata_copy(struct trial_metadata *metadata, const Hotasm__StoredTrial *from)
{
	Hotasm__Trial *info = &metadata->info;
	*metadata = (struct trial_metadata){ *from, *from->trial };
	metadata->stored.trial = info;
	metadata->stored.base.n_unknown_fields = info->base.n_unknown_fields = 0;
	info->name = info->command = info->end_detail = info->machine = info->phase = NULL;
	set_text(&info->name, from->trial->name);
	set_text(&info->command, from->trial->command);
	set_text(&info->end_detail, from->trial->end_detail);
	set_text(&info->machine, from->trial->machine);
	set_text(&info->phase, from->trial->phase);
	info->events = copy_texts(from->trial->events, info->n_events);
	info->counted_events = copy_texts(from->trial->counted_events, info->n_counted_events);
}

void metadata_from_request(struct trial_metadata *metadata, const Hotasm__Start *request, const struct caller *caller,
			   uid_t account, uint64_t id)
{
	char *events[MAX_EVENTS] = { 0 }, *counted_events[MAX_COUNTED_EVENTS] = { 0 }, command[MAX_COMMAND_BYTES];
	for (size_t i = 0; i < request->n_events; i++)
		events[i] = request->events[i]->name;
	for (size_t i = 0; i < request->n_counted_events; i++)
		counted_events[i] = request->counted_events[i]->name;
	copy_text(command, sizeof(command), request->command);
	_cleanup_free_ char *machine = machine_describe();

	Hotasm__Trial info = HOTASM__TRIAL__INIT;
	info.id = id;
	info.name = request->name;
	info.uid = caller->peer.uid;
	info.pid = request->n_pids ? request->pids[0] : 0;
	info.is_whole_machine = request->is_whole_machine;
	info.cgroup_id = request->cgroup_id;
	info.command = command;
	info.n_events = request->n_events;
	info.events = events;
	info.n_counted_events = request->n_counted_events;
	info.counted_events = counted_events;
	info.delay_ns = request->delay_ns;
	info.keep_ns = request->keep_ns;
	info.from_exec = request->from_exec;
	info.machine = machine;
	info.elf_machine = machine_in_profiles();

	Hotasm__StoredTrial stored = HOTASM__STORED_TRIAL__INIT;
	stored.trial = &info;
	stored.pid_namespace = caller->pid_namespace;
	stored.session = request->session;
	stored.account = account;
	stored.is_transient = request->is_transient;
	metadata_copy(metadata, &stored);
}

void metadata_clear(struct trial_metadata *metadata)
{
	free_texts(metadata->info.events, metadata->info.n_events);
	free_texts(metadata->info.counted_events, metadata->info.n_counted_events);
	free(metadata->info.machine);
	free(metadata->info.phase);
	free(metadata->info.name);
	free(metadata->info.command);
	free(metadata->info.end_detail);
}

void metadata_start(struct trial_metadata *metadata, const struct status_message *status)
{
	Hotasm__Trial *info = &metadata->info;
	info->backend = (Hotasm__Backend)status->backend;
	info->frequency_hz = status->frequency_hz;
	info->period = status->period;
	info->started_unix_ns = clock_ns(CLOCK_REALTIME);
	if (!info->command[0])
		set_text(&info->command, status->command);
	if (info->n_events == 0)
		set_text(&info->events[info->n_events++], status->default_is_cycles ? "cycles" : "cpu-clock");
}

void metadata_set_phase(struct trial_metadata *metadata, const char *phase)
{
	set_text(&metadata->info.phase, phase);
}

void metadata_end(struct trial_metadata *metadata, enum trial_end end, const char *detail)
{
	metadata->info.end = (Hotasm__End)(end == END_RUNNING ? END_INTERRUPTED : end);
	set_text(&metadata->info.end_detail, detail);
	metadata->info.is_paused = false;
	metadata_set_phase(metadata, "");
}
