#include "daemon/service/trials/switches.h"

#include "common/text.h"
#include "common/trial_names.h"

static_assert(MAX_PHASE_NAME_BYTES < sizeof(((struct sampler_command *)0)->detail), "a command must hold a name");

static void reply_ended(const struct trial *trial, struct trial_client *client)
{
	const Hotasm__Trial *info = &trial->metadata.info;
	_cleanup_free_ char *message =
		xasprintf("trial %" PRIu64 " has ended (%s), and only a running one can be paused, resumed or marked",
			  info->id, end_name(info->end));
	client->reply_error(client, message);
}

static bool is_phase_name(const char *name)
{
	return name[0] && strlen(name) <= MAX_PHASE_NAME_BYTES && text_is_sanitized(name);
}

void switches_add(struct trial *trial, struct trial_client *client, int type, const char *phase)
{
	if (type == COMMAND_MARK && !is_phase_name(phase)) {
		_cleanup_free_ char *message = xasprintf(
			"a phase's name must be printable text of 1 to %d bytes. Choose another", MAX_PHASE_NAME_BYTES);
		client->reply_error(client, message);
		return;
	}
	if (trial_has_ended(trial)) {
		reply_ended(trial, client);
		return;
	}
	struct sampler_command command = { .type = type };
	copy_text(command.detail, sizeof(command.detail), phase);
	vec_add(&trial->switches, { client, command });
	if (trial->switches.count == 1)
		sampler_process_command(trial->sampler, command);
}

void switches_on_status(struct trial *trial, const struct status_message *status)
{
	if (trial->switches.count == 0)
		return;
	struct pending_switch done = trial->switches.items[0];
	vec_remove(&trial->switches, 0, 1);
	if (trial->switches.count > 0)
		sampler_process_command(trial->sampler, trial->switches.items[0].command);

	bool is_refused = status->detail.message[0];
	if (!is_refused && done.command.type == COMMAND_MARK)
		metadata_set_phase(&trial->metadata, done.command.detail);
	if (!done.client)
		return;
	if (is_refused) {
		done.client->reply_error(done.client, status->detail.message);
		return;
	}
	Hotasm__Trial *info = &trial->metadata.info;
	Hotasm__Reply reply = HOTASM__REPLY__INIT;
	reply.n_trials = 1;
	reply.trials = &info;
	done.client->reply(done.client, &reply, -1);
}

void switches_on_end(struct trial *trial)
{
	vec_foreach(pending, &trial->switches)
		if (pending->client)
			reply_ended(trial, pending->client);
	vec_free(&trial->switches);
}

void switches_forget(struct trial *trial, const struct trial_client *client)
{
	for (size_t i = trial->switches.count; i-- > 0;) {
		if (trial->switches.items[i].client != client)
			continue;
		if (i == 0)
			trial->switches.items[i].client = NULL;
		else
			vec_remove(&trial->switches, i, 1);
	}
}
