#include "client/commands/push/feed.h"

#include <poll.h>

#include "common/os/clock.h"
#include "common/os/pidfd.h"

/* The daemon drops what has been fetched, so it holds this much only while the fetches fall behind. */
#define LEAST_BACKLOG_NS (60 * NS_PER_S)
#define KEPT_INTERVALS 3
#define STATUS_INTERVAL_NS NS_PER_S /* how soon a target's end is noticed; also the wait between attempts to start */
/* A daemon that is going down refuses new trials for a moment. A refusal that lasts is for the user to mend. */
#define MAX_REFUSAL_NS (60 * NS_PER_S)
#define MAX_SILENCE_AT_STOP_NS (10 * NS_PER_S) /* of the daemon; the queue has yet to be sent */
#define RETRY_AT_STOP_MS 100
#define MAX_CLOCK_STEP_NS NS_PER_S

struct feed {
	struct recording *recording;
	struct daemon_connection *connection;
	int_vec pidfds; /* of recording->pids, so that a later trial never takes a stranger who has got the same pid */
	uint64_t interval_ns;
	uint64_t fetch_at_ns, check_at_ns;
	uint64_t samples_before, lost_samples; /* the former of earlier trials */
	uint64_t refused_since_ns;             /* or 0 */
	uint64_t give_up_at_ns;                /* on a stop that a rate limit holds up; 0 before feed_stop() */
	bool has_trial, has_ended;
	bool is_outage_logged;

	/* Of the present trial. */
	uint32_t frequency_hz;
	uint64_t origin_ns, origin_unix_ns; /* when its time was 0 */
	uint64_t fetched_until_ns;          /* in its time */
	uint64_t samples;
};

static void schedule(struct feed *feed)
{
	feed->check_at_ns = now_ns() + MIN(STATUS_INTERVAL_NS, feed->interval_ns);
}

static int start_trial(struct feed *feed)
{
	_cleanup_message_ Hotasm__Reply *reply = NULL;
	int r = recording_start(feed->recording, feed->connection, &reply);
	if (r < 0)
		return r;
	const Hotasm__Trial *trial = reply->trials[0];
	feed->has_trial = true;
	feed->is_outage_logged = false;
	feed->frequency_hz = trial->frequency_hz;
	feed->origin_ns = now_ns() + trial->delay_ns;
	feed->origin_unix_ns = clock_ns(CLOCK_REALTIME) + trial->delay_ns;
	feed->fetched_until_ns = 0;
	feed->samples_before += feed->samples;
	feed->samples = 0;
	feed->fetch_at_ns = feed->origin_ns + feed->interval_ns;
	return 0;
}

int feed_start(struct recording *recording, struct daemon_connection *connection, uint64_t interval_ns,
	       struct feed **ret)
{
	_cleanup_(feed_freep) struct feed *feed = xcalloc(1, sizeof(*feed));
	*feed = (struct feed){ .recording = recording, .connection = connection, .interval_ns = interval_ns };
	vec_foreach(pid, &recording->pids)
		vec_add(&feed->pidfds, pidfd_of((pid_t)*pid));
	recording->request.is_transient = recording->request.omits_instructions = true;
	recording->request.keep_ns = MAX(KEPT_INTERVALS * interval_ns, LEAST_BACKLOG_NS);
	int r = start_trial(feed);
	if (r < 0)
		return r;
	recording->request.delay_ns = 0;
	/* A call that slept and retried would leave signals unread. The next turn tries again. */
	connection->may_retry = false;
	schedule(feed);
	*ret = take_ptr(feed);
	return 0;
}

void feed_free(struct feed *feed)
{
	if (!feed)
		return;
	if (feed->has_trial)
		recording_discard(feed->recording, feed->connection);
	vec_foreach(pidfd, &feed->pidfds)
		closep(pidfd);
	vec_free(&feed->pidfds);
	free(feed);
}

/* Leaves out the targets that have exited. Returns false if that was all of them. */
static bool keep_live_targets(struct feed *feed)
{
	if (feed->pidfds.count == 0)
		return true;
	for (size_t i = feed->pidfds.count; i-- > 0;) {
		if (poll(&(struct pollfd){ feed->pidfds.items[i], POLLIN, 0 }, 1, 0) <= 0)
			continue;
		closep(&feed->pidfds.items[i]);
		vec_remove(&feed->pidfds, i, 1);
		vec_remove(&feed->recording->pids, i, 1);
	}
	return feed->pidfds.count > 0;
}

static int start_again(struct feed *feed)
{
	feed->has_ended = !keep_live_targets(feed);
	if (feed->has_ended)
		return 0;
	uint64_t covered_until_ns = feed->origin_ns + feed->fetched_until_ns;
	int r = start_trial(feed);
	if (r == 0)
		log_info("trial %s is sampling again, after a gap of %.1f s.", feed->recording->id,
			 (double)(feed->origin_ns - MIN(covered_until_ns, feed->origin_ns)) / NS_PER_S);
	if (r != -EPERM) {
		feed->refused_since_ns = 0;
		return r;
	}
	if (feed->refused_since_ns == 0) {
		log_warning("%s. Trying again for a minute.", feed->connection->failure.message);
		feed->refused_since_ns = now_ns();
	}
	return now_ns() - feed->refused_since_ns < MAX_REFUSAL_NS ? 0 : r;
}

/* The wall clock's reading at the trial's time 0. It is read anew only after that clock was set, or the machine slept,
 * so that each interval begins exactly where the last one ended. */
static uint64_t origin_unix_ns(struct feed *feed)
{
	uint64_t reading_ns = clock_ns(CLOCK_REALTIME) - now_ns() + feed->origin_ns;
	if (MAX(reading_ns, feed->origin_unix_ns) - MIN(reading_ns, feed->origin_unix_ns) > MAX_CLOCK_STEP_NS)
		feed->origin_unix_ns = reading_ns;
	return feed->origin_unix_ns;
}

static void note_losses(struct feed *feed, const Hotasm__Reply *reply, const struct profile *profile)
{
	for (size_t i = 0; i < reply->n_notes; i++)
		log_warning("%s.", reply->notes[i]);
	if (reply->since_ns > feed->fetched_until_ns)
		log_warning(
			"the daemon dropped %.1f s of samples before push could fetch them. Give push more CPU time.",
			(double)(reply->since_ns - feed->fetched_until_ns) / NS_PER_S);
	uint64_t lost = 0;
	for (size_t i = 0; i < profile->event_count; i++)
		lost += profile->events[i].lost;
	if (lost > 0 && feed->lost_samples == 0)
		log_warning("%" PRIu64
			    " samples were lost because a buffer filled. Lower the frequency. Further losses "
			    "are counted, and told at the end.",
			    lost);
	feed->lost_samples += lost;
}

static void note_end(struct feed *feed, const Hotasm__Trial *trial)
{
	if (trial->end == HOTASM__END__RUNNING)
		return;
	feed->has_ended = trial->end != HOTASM__END__INTERRUPTED && trial->end != HOTASM__END__LIMIT;
	if (!feed->has_ended)
		log_warning("trial %s has ended: %s. Starting another.", feed->recording->id, trial->end_detail);
	recording_discard(feed->recording, feed->connection);
	feed->has_trial = false;
}

static int fetch(struct feed *feed, struct interval *ret)
{
	_cleanup_vec_ byte_vec file = { 0 };
	_cleanup_message_ Hotasm__Reply *reply = NULL;
	_cleanup_(profile_freep) struct profile *profile = NULL;
	struct failure cause;
	int r = recording_fetch_since(feed->recording, feed->connection, feed->fetched_until_ns, &reply, &file);
	if (r < 0)
		return r;
	if (profile_parse(cursor_of(file.items, file.count), &profile, &cause) < 0)
		return fail(&feed->connection->failure, -EBADMSG, "cannot read the daemon's profile: %s",
			    cause.message);
	note_losses(feed, reply, profile);
	note_end(feed, reply->trials[0]);
	feed->samples = reply->trials[0]->samples;
	feed->fetched_until_ns = MAX(feed->fetched_until_ns, reply->until_ns);
	/* Turns that were missed are skipped, and the later ones keep their times. */
	if (now_ns() >= feed->fetch_at_ns)
		feed->fetch_at_ns += ALIGN_UP(now_ns() - feed->fetch_at_ns + 1, feed->interval_ns);
	*ret = (struct interval){ take_ptr(profile), origin_unix_ns(feed) + reply->since_ns,
				  reply->until_ns - MIN(reply->since_ns, reply->until_ns) };
	return 1;
}

static int fetch_if_ended(struct feed *feed, struct interval *ret)
{
	_cleanup_message_ Hotasm__Reply *reply = NULL;
	int r = daemon_connection_ask(feed->connection, HOTASM__REQUEST__BODY_STATUS, feed->recording->id, &reply,
				      NULL);
	if (r < 0)
		return r;
	return reply->trials[0]->end == HOTASM__END__RUNNING ? 0 : fetch(feed, ret);
}

/* Rides out a rate limit and an outage of the daemon, and passes on any other failure. */
static int recover(struct feed *feed, int error)
{
	if (error == -EAGAIN) {
		feed->fetch_at_ns = MAX(feed->fetch_at_ns, feed->check_at_ns);
		return 0;
	}
	if (!daemon_connection_is_outage(error) || daemon_connection_is_private(feed->connection))
		return error;
	/* A daemon that goes down in good order may have ended the trial, and sent its last interval, before. */
	if (!feed->is_outage_logged)
		log_warning("the daemon has gone away or does not answer%s. Waiting for it.",
			    feed->has_trial ? ", and the samples since the last interval are lost" : "");
	feed->is_outage_logged = true;
	feed->has_trial = false;
	return 0;
}

int feed_advance(struct feed *feed, struct interval *ret)
{
	int r;
	if (!feed->has_trial)
		r = start_again(feed);
	else if (now_ns() >= feed->fetch_at_ns)
		r = fetch(feed, ret);
	else
		r = fetch_if_ended(feed, ret);
	schedule(feed);
	return r < 0 ? recover(feed, r) : r;
}

int feed_stop(struct feed *feed, struct interval *ret)
{
	int r = 0;
	if (feed->give_up_at_ns == 0)
		feed->give_up_at_ns = now_ns() + MAX_SILENCE_AT_STOP_NS;
	feed->connection->timeout_ns = MIN(feed->connection->timeout_ns, MAX_SILENCE_AT_STOP_NS);
	if (feed->has_trial)
		r = daemon_connection_ask(feed->connection, HOTASM__REQUEST__BODY_STOP, feed->recording->id, NULL,
					  NULL);
	if (feed->has_trial && r == 0)
		r = fetch(feed, ret);
	if (r == -EAGAIN && now_ns() < feed->give_up_at_ns) {
		poll(NULL, 0, RETRY_AT_STOP_MS);
		return 0;
	}
	/* A range that came too late for an earlier fetch is sent first, and the rest of the trial after it. */
	feed->has_ended = r < 0 || !feed->has_trial;
	return r;
}

uint64_t feed_next_ns(const struct feed *feed)
{
	return feed->has_trial ? MIN(feed->fetch_at_ns, feed->check_at_ns) : feed->check_at_ns;
}

uint32_t feed_frequency_hz(const struct feed *feed)
{
	return feed->frequency_hz;
}

bool feed_has_ended(const struct feed *feed)
{
	return feed->has_ended;
}

uint64_t feed_samples(const struct feed *feed)
{
	return feed->samples_before + feed->samples;
}

uint64_t feed_lost_samples(const struct feed *feed)
{
	return feed->lost_samples;
}
