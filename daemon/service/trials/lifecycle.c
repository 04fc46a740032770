#include "daemon/service/trials/lifecycle.h"

#include "common/trial_names.h"
#include "daemon/service/policy/audit.h"
#include "daemon/service/trials/eviction.h"
#include "daemon/service/trials/quotas.h"
#include "daemon/service/trials/ranges.h"
#include "daemon/service/trials/switches.h"
#include "daemon/service/trials/waiters.h"

/* Removes an ended trial, and answers the clients that asked for that. If its files cannot be removed, the trial
 * stays. */
static void remove_unwanted(struct trial *trial)
{
	uint64_t id = trial->metadata.info.id;
	int r = store_remove(trial->registry->store, id);
	waiters_answer_removal(trial, r);
	if (r < 0) {
		trial->is_unwanted = false;
		registry_measure_profile(trial);
		return;
	}
	if (!trial->metadata.stored.is_transient)
		store_sync(trial->registry->store, id);
	registry_remove(trial);
}

static void audit(const struct trial *trial, const char *action, const char *reason)
{
	const Hotasm__Trial *info = &trial->metadata.info;
	audit_log(&(struct audit_entry){ action, info->uid, info->id, info->pid, info->command, reason });
}

/* Ends and frees a trial that could not start. Its id is not reused while a sampler may still write under it. */
static void refuse(struct trial *trial, const char *reason)
{
	waiters_refuse(trial, reason);
	if (!trial->sampler)
		store_return_id(trial->registry->store, trial->metadata.info.id);
	registry_discard(trial);
}

static void on_refused(struct trial *trial, const struct status_message *status)
{
	struct failure failure = status->detail;
	if (status->refused_event >= 0 && (size_t)status->refused_event < trial->metadata.info.n_events)
		failure_describe(&failure, "cannot sample the event \"%s\": %s",
				 trial->metadata.info.events[status->refused_event], status->detail.message);
	int counted = status->refused_counted_event;
	if (counted >= 0 && (size_t)counted < trial->metadata.info.n_counted_events)
		failure_describe(&failure, "cannot count the event \"%s\": %s",
				 trial->metadata.info.counted_events[counted], status->detail.message);
	registry_release_sampler(trial);
	refuse(trial, failure.message);
}

static void describe_full_store(int error, struct failure *failure)
{
	failure_describe(
		failure,
		"cannot write to the daemon's state directory: %s. Make room there, with \"hotasmctl rm\" or as root",
		strerror(-error));
}

static void on_started(struct trial *trial, const struct status_message *status)
{
	const Hotasm__Trial *info = &trial->metadata.info;
	metadata_start(&trial->metadata, status);

	struct failure failure;
	if (quotas_check_threads(trial, &failure) < 0) {
		refuse(trial, failure.message);
		return;
	}
	int r = store_save(trial->registry->store, &trial->metadata.stored);
	if (r < 0) {
		describe_full_store(r, &failure);
		refuse(trial, failure.message);
		return;
	}
	trial->has_started = true;
	waiters_answer(trial, 0, NULL);
	_cleanup_free_ char *settings = xasprintf("%s on %s", info->events[0], backend_name(info->backend));
	audit(trial, "start", settings);
}

static void on_ended(struct trial *trial, const struct status_message *status)
{
	struct registry *registry = trial->registry;
	registry_release_sampler(trial);
	metadata_end(&trial->metadata, status->end, status->detail.message);
	registry_count_new_profile(trial);
	ranges_on_ended(trial);
	waiters_answer(trial, 0, NULL);
	switches_on_end(trial);
	if (!trial->metadata.stored.is_transient)
		trial_detach(trial);

	_cleanup_free_ char *reason = xasprintf("%s%s%s", end_name(trial->metadata.info.end),
						status->detail.message[0] ? ": " : "", status->detail.message);
	audit(trial, "end", reason);
	if (trial->is_unwanted) {
		remove_unwanted(trial);
		return;
	}
	store_remove_partial(registry->store, trial->metadata.info.id);
	int r = store_save(registry->store, &trial->metadata.stored);
	if (r < 0)
		log_warning("cannot record the end of trial %" PRIu64
			    ": %s. After a restart it will show as interrupted.",
			    trial->metadata.info.id, strerror(-r));
	if (!trial->metadata.stored.is_transient)
		store_sync(registry->store, trial->metadata.info.id);
	eviction_make_room(trial);
}

static void on_checkpoint(struct trial *trial, const struct status_message *status)
{
	registry_count_new_profile(trial);
	trial->checkpoints_answered = status->commands_answered;
	waiters_answer(trial, status->commands_answered, NULL);
	trial->checkpoint_timer = sd_event_source_disable_unref(trial->checkpoint_timer);
	waiters_request_checkpoint(trial);
	eviction_make_room(trial);
	if (trial->account->disk_bytes > trial->account->allowed_disk_bytes)
		trial_end_at_limit(trial, false,
				   "its user's running trials outgrew their share of the limit \"storage\"");
}

static void on_status(void *context, const struct status_message *status)
{
	struct trial *trial = context;
	trial->metadata.info.samples = status->samples;
	trial->ranges.kept_from_ns = status->kept_from_ns;
	trial->metadata.info.elapsed_ns = status->elapsed_ns;
	trial->metadata.info.paused_ns = status->paused_ns;
	trial->metadata.info.is_paused = status->is_paused;
	if (status->type == STATUS_REFUSED)
		on_refused(trial, status);
	else if (status->type == STATUS_STARTED)
		on_started(trial, status);
	else if (status->type == STATUS_CHECKPOINT)
		on_checkpoint(trial, status);
	else if (status->type == STATUS_SWITCHED)
		switches_on_status(trial, status);
	else if (status->type == STATUS_RANGE)
		ranges_on_stored(trial);
	else if (status->type == STATUS_ENDED)
		on_ended(trial, status);
	else
		quotas_enforce(trial);
}

void lifecycle_start(struct registry *registry, struct trial_client *client, const struct caller *caller,
		     const struct account *account, const Hotasm__Start *request, struct trial_spec *spec)
{
	struct failure failure;
	int r = store_take_id(registry->store, &spec->id);
	if (r < 0) {
		describe_full_store(r, &failure);
		client->refuse(client, (uint32_t)spec->pids[0], failure.message);
		return;
	}

	struct trial *trial = xcalloc(1, sizeof(*trial));
	metadata_from_request(&trial->metadata, request, caller, account->uid, spec->id);
	registry_add(registry, trial);

	trial->is_of_root = spec->is_caller_root;
	if (request->is_attached || request->is_transient) {
		trial->attached = client;
		vec_add(&client->attached, trial);
	}
	waiters_add(trial, client, AWAIT_START);
	r = sampler_process_start(&registry->launcher, spec, caller, on_status, trial, &trial->sampler);
	if (r < 0) {
		failure_describe(&failure, "cannot start hotasm-sampler: %s. Try again, or see the daemon's log",
				 strerror(-r));
		refuse(trial, failure.message);
		return;
	}
	trial->account->running_trials++;
	trial->samples_per_second = spec->samples_per_second;
	vec_add(&registry->running, trial);
}

void lifecycle_stop(struct trial *trial, struct trial_client *client, bool want_profile)
{
	trial_command(trial, COMMAND_STOP);
	waiters_add(trial, client, want_profile ? AWAIT_PROFILE : AWAIT_END);
}

void lifecycle_fetch(struct trial *trial, struct trial_client *client)
{
	waiters_add(trial, client, AWAIT_CHECKPOINT);
	if (trial->sampler)
		waiters_request_checkpoint(trial);
}

void lifecycle_stop_and_remove(struct trial *trial, struct trial_client *client)
{
	trial->is_unwanted = true;
	trial_command(trial, COMMAND_STOP);
	waiters_add(trial, client, AWAIT_REMOVAL);
	if (trial_has_ended(trial))
		remove_unwanted(trial);
}

void lifecycle_forget_client(struct registry *registry, struct trial_client *client)
{
	vec_foreach(trial, &registry->running) {
		switches_forget(*trial, client);
		ranges_forget_client(*trial, client);
		/* A client that left before the start never learned the trial's id, and takes it to have failed. */
		if (waiters_forget(*trial, client)) {
			(*trial)->is_unwanted = true;
			trial_command(*trial, COMMAND_STOP);
		}
	}

	trial_vec *attached = &client->attached;
	while (attached->count > 0) {
		struct trial *trial = attached->items[attached->count - 1];
		trial_detach(trial);
		trial->is_unwanted |= trial->metadata.stored.is_transient;
		if (trial->sampler)
			trial_command(trial, COMMAND_STOP);
		else if (trial->is_unwanted)
			registry_discard(trial);
	}
}

void lifecycle_shut_down(struct registry *registry)
{
	registry->is_going_down = true;
	registry->expiry_timer = sd_event_source_disable_unref(registry->expiry_timer);
	vec_foreach(trial, &registry->running)
		trial_command(*trial, COMMAND_INTERRUPT);
}
