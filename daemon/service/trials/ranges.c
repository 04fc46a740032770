#include "daemon/service/trials/ranges.h"

#include "daemon/service/trials/registry.h"

struct span {
	uint64_t since_ns, until_ns;
};

/* Takes over the profile, which may be none. A client stops fetching at the first reply whose trial has ended, so only
 * the one that `is_last` says so. `note` may be NULL. */
static void reply(const struct trial *trial, struct trial_client *client, struct span span,
		  struct stored_profile *profile, bool is_last, char *note)
{
	Hotasm__Trial info = trial->metadata.info, *trials = &info;
	if (!is_last) {
		info.end = HOTASM__END__RUNNING;
		info.end_detail = "";
	}
	Hotasm__Reply reply = HOTASM__REPLY__INIT;
	reply.n_trials = 1;
	reply.trials = &trials;
	reply.since_ns = span.since_ns;
	reply.until_ns = span.until_ns;
	reply.profile_bytes = profile->bytes;
	reply.n_notes = note != NULL;
	reply.notes = &note;
	client->reply(client, &reply, take_fd(&profile->fd));
}

static void reply_unreadable(const struct trial *trial, struct trial_client *client, int error)
{
	_cleanup_free_ char *message = xasprintf("cannot read the profile of trial %" PRIu64 ": %s. Try again",
						 trial->metadata.info.id, strerror(-error));
	client->reply_error(client, message);
}

static struct span span_of(const struct stored_profile *range)
{
	return (struct span){ range->header.since_ns, range->header.until_ns };
}

/* Opens a range, or returns -ENOENT if there is none or it starts before since_ns. */
static int open_range(const struct trial *trial, enum stored_kind kind, uint64_t since_ns, struct stored_profile *ret)
{
	_cleanup_(stored_profile_close) struct stored_profile range = STORED_PROFILE_NONE;
	int r = store_open_file(trial->registry->store, trial->metadata.info.id, kind, &range);
	if (r < 0)
		return r;
	if (range.header.since_ns < since_ns)
		return -ENOENT;
	*ret = range;
	range.fd = -1;
	return 0;
}

/* Finds what an ended trial has from since_ns on. Returns 1 if that reaches its end, and 0 if more is to follow. */
static int open_remainder(const struct trial *trial, uint64_t since_ns, struct stored_profile *ret,
			  struct span *ret_span)
{
	const Hotasm__Trial *info = &trial->metadata.info;
	uint64_t end_ns = MAX(info->elapsed_ns + info->paused_ns, since_ns);
	int r = -ENOENT;
	if (since_ns <= trial->ranges.kept_from_ns)
		r = store_open_profile(trial->registry->store, info->id, ret);
	if (r != -ENOENT) {
		*ret_span = (struct span){ MIN(trial->ranges.kept_from_ns, end_ns), end_ns };
		return r < 0 ? r : 1;
	}
	/* The latest range is still there if it came too late for its client. The rest then follows it. */
	r = open_range(trial, STORED_RANGE, since_ns, ret);
	bool is_last = r == -ENOENT;
	if (is_last)
		r = open_range(trial, STORED_REST, since_ns, ret);
	if (r < 0 && r != -ENOENT)
		return r;
	*ret_span = r == 0 ? span_of(ret) : (struct span){ end_ns, end_ns };
	return is_last;
}

static void answer_after_end(const struct trial *trial, struct range_waiter waiter)
{
	struct stored_profile profile = STORED_PROFILE_NONE;
	struct span span;
	int r = open_remainder(trial, waiter.since_ns, &profile, &span);
	if (r < 0)
		reply_unreadable(trial, waiter.client, r);
	else
		reply(trial, waiter.client, span, &profile, r > 0, NULL);
}

static int on_deadline(sd_event_source *source, uint64_t now_us, void *context)
{
	struct trial *trial = context;
	struct trial_ranges *ranges = &trial->ranges;
	ranges->timer = sd_event_source_disable_unref(ranges->timer);
	_cleanup_free_ char *note = xasprintf(
		"the resolver of trial %" PRIu64 " did not answer in time. Try again later", trial->metadata.info.id);
	vec_foreach(waiter, &ranges->waiters)
		reply(trial, waiter->client, (struct span){ waiter->since_ns, waiter->since_ns }, &STORED_PROFILE_NONE,
		      false, note);
	ranges->waiters.count = 0;
	return 0;
}

/* Only one command is outstanding at a time, however many clients ask. */
static void ask_sampler(struct trial *trial)
{
	struct trial_ranges *ranges = &trial->ranges;
	if (ranges->waiters.count == 0)
		return;
	if (!ranges->is_asked) {
		ranges->is_asked = true;
		ranges->asked_since_ns = ranges->waiters.items[0].since_ns;
		sampler_process_command(trial->sampler, (struct sampler_command){ .type = COMMAND_RANGE,
										  .since_ns = ranges->asked_since_ns });
	}
	if (!ranges->timer)
		loop_set_timer(trial->registry->loop, &ranges->timer, MAX_CHECKPOINT_WAIT_NS, on_deadline, trial);
}

void ranges_fetch(struct trial *trial, struct trial_client *client, uint64_t since_ns)
{
	struct range_waiter waiter = { client, since_ns };
	if (trial_has_ended(trial)) {
		answer_after_end(trial, waiter);
		return;
	}
	trial->ranges.may_have_files = true;
	vec_add(&trial->ranges.waiters, waiter);
	ask_sampler(trial);
}

/* Returns whether the client gets it. */
static bool send_stored_range(const struct trial *trial, struct trial_client *client)
{
	struct stored_profile range = STORED_PROFILE_NONE;
	int r = open_range(trial, STORED_RANGE, 0, &range);
	if (r < 0)
		reply_unreadable(trial, client, r);
	else
		reply(trial, client, span_of(&range), &range, false, NULL);
	return r == 0;
}

void ranges_on_stored(struct trial *trial)
{
	struct trial_ranges *ranges = &trial->ranges;
	bool was_sent = false;
	size_t kept = 0;
	vec_foreach(waiter, &ranges->waiters) {
		if (waiter->since_ns == ranges->asked_since_ns)
			was_sent |= send_stored_range(trial, waiter->client);
		else
			ranges->waiters.items[kept++] = *waiter;
	}
	ranges->waiters.count = kept;
	/* A file that is removed this soon never has to reach the disk. */
	if (was_sent)
		store_remove_file(trial->registry->store, trial->metadata.info.id, STORED_RANGE);
	registry_measure_ranges(trial);
	ranges->is_asked = false;
	ranges->timer = sd_event_source_disable_unref(ranges->timer);
	ask_sampler(trial);
}

void ranges_on_ended(struct trial *trial)
{
	struct trial_ranges *ranges = &trial->ranges;
	ranges->timer = sd_event_source_disable_unref(ranges->timer);
	vec_foreach(waiter, &ranges->waiters)
		answer_after_end(trial, *waiter);
	vec_free(&ranges->waiters);
	if (ranges->may_have_files)
		registry_measure_ranges(trial);
}

void ranges_forget_client(struct trial *trial, const struct trial_client *client)
{
	struct trial_ranges *ranges = &trial->ranges;
	for (size_t i = ranges->waiters.count; i-- > 0;)
		if (ranges->waiters.items[i].client == client)
			vec_remove(&ranges->waiters, i, 1);
}
