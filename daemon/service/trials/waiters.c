#include "daemon/service/trials/waiters.h"

#include "common/os/clock.h"
#include "daemon/service/trials/registry.h"

/* Replies with the trial's metadata, and if with_profile with its stored profile, if it has one. `note` may be NULL. */
static void reply(struct trial *trial, struct trial_client *client, bool with_profile, char *note)
{
	Hotasm__Trial *info = &trial->metadata.info;
	struct stored_profile profile = STORED_PROFILE_NONE;
	int r = with_profile ? store_open_profile(trial->registry->store, info->id, &profile) : 0;
	if (r < 0 && r != -ENOENT) {
		_cleanup_free_ char *message = xasprintf("cannot read the profile of trial %" PRIu64 ": %s. Try again",
							 info->id, strerror(-r));
		client->reply_error(client, message);
		return;
	}
	Hotasm__Reply reply = HOTASM__REPLY__INIT;
	reply.n_trials = 1;
	reply.trials = &info;
	reply.profile_bytes = profile.bytes;
	reply.n_notes = note != NULL;
	reply.notes = &note;
	client->reply(client, &reply, profile.fd);
}

static bool is_due(const struct trial *trial, const struct waiter *waiter, uint32_t checkpoint)
{
	if (waiter->what == AWAIT_REMOVAL)
		return false;
	if (waiter->what == AWAIT_CHECKPOINT && waiter->checkpoint <= checkpoint)
		return true;
	return waiter->what == AWAIT_START || trial_has_ended(trial);
}

void waiters_answer(struct trial *trial, uint32_t checkpoint, char *note)
{
	size_t kept = 0;
	vec_foreach(waiter, &trial->waiters) {
		if (is_due(trial, waiter, checkpoint))
			reply(trial, waiter->client, waiter->what == AWAIT_CHECKPOINT || waiter->what == AWAIT_PROFILE,
			      note);
		else
			trial->waiters.items[kept++] = *waiter;
	}
	trial->waiters.count = kept;
}

void waiters_add(struct trial *trial, struct trial_client *client, enum awaited what)
{
	vec_add(&trial->waiters, { client, what, trial->checkpoints_asked + 1 });
	if (trial_has_ended(trial))
		waiters_answer(trial, 0, NULL);
}

static char *describe_stale_profile(const struct trial *trial)
{
	_cleanup_(stored_profile_close) struct stored_profile profile = STORED_PROFILE_NONE;
	uint64_t id = trial->metadata.info.id, now = clock_ns(CLOCK_REALTIME);
	if (store_open_profile(trial->registry->store, id, &profile) < 0)
		return xasprintf("trial %" PRIu64
				 " has no checkpoint yet, and its resolver did not answer in time. Try again later",
				 id);
	return xasprintf("this profile is a checkpoint from %.0f s ago: the resolver of trial %" PRIu64
			 " did not answer in time. Try again later",
			 (double)(now - MIN(profile.stored_unix_ns, now)) / NS_PER_S, id);
}

/* No checkpoint came in time, as when the resolver is stuck, so the waiters get the previous one and a note of its
 * age. */
static int on_checkpoint_deadline(sd_event_source *source, uint64_t now_us, void *context)
{
	struct trial *trial = context;
	trial->checkpoint_timer = sd_event_source_disable_unref(trial->checkpoint_timer);
	_cleanup_free_ char *note = describe_stale_profile(trial);
	waiters_answer(trial, UINT32_MAX, note);
	return 0;
}

static bool is_checkpoint_awaited(const struct trial *trial)
{
	vec_foreach(waiter, &trial->waiters)
		if (waiter->what == AWAIT_CHECKPOINT)
			return true;
	return false;
}

void waiters_request_checkpoint(struct trial *trial)
{
	if (!is_checkpoint_awaited(trial))
		return;
	/* Only one command is outstanding at a time, however many clients ask. */
	if (trial->checkpoints_asked == trial->checkpoints_answered) {
		trial->checkpoints_asked++;
		trial_command(trial, COMMAND_CHECKPOINT);
	}
	/* A later client must not put off the deadline of an earlier one. */
	if (!trial->checkpoint_timer)
		loop_set_timer(trial->registry->loop, &trial->checkpoint_timer, MAX_CHECKPOINT_WAIT_NS,
			       on_checkpoint_deadline, trial);
}

void waiters_answer_removal(struct trial *trial, int error)
{
	vec_foreach(waiter, &trial->waiters) {
		if (error >= 0) {
			reply(trial, waiter->client, false, NULL);
			continue;
		}
		_cleanup_free_ char *message =
			xasprintf("cannot remove trial %" PRIu64
				  " from the daemon's state directory: %s. Ask an administrator to make it writable",
				  trial->metadata.info.id, strerror(-error));
		waiter->client->reply_error(waiter->client, message);
	}
	trial->waiters.count = 0;
}

void waiters_refuse(struct trial *trial, const char *reason)
{
	vec_foreach(waiter, &trial->waiters)
		waiter->client->refuse(waiter->client, trial->metadata.info.pid, reason);
	trial->waiters.count = 0;
}

bool waiters_forget(struct trial *trial, const struct trial_client *client)
{
	bool awaited_start = false;
	for (size_t i = trial->waiters.count; i-- > 0;) {
		if (trial->waiters.items[i].client != client)
			continue;
		awaited_start |= trial->waiters.items[i].what == AWAIT_START;
		vec_remove(&trial->waiters, i, 1);
	}
	return awaited_start;
}
