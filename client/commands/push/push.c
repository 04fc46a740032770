/* "hotasmctl push": samples until it is ended, and sends each interval's profile to a store. feed.c gets the intervals
 * from the daemon, client/export/ encodes them, and sender.c posts them. */

#include <poll.h>
#include <signal.h>

#include "client/commands/commands.h"
#include "client/commands/push/feed.h"
#include "client/commands/push/push_settings.h"
#include "client/commands/push/sender.h"
#include "common/os/clock.h"

#define ALWAYS_ON_HZ 19 /* a prime, so that samples do not fall in step with periodic work */

struct push {
	const struct push_settings *settings;
	struct feed *feed;
	struct sender *sender;
	int signal_fd;
	uint64_t end_ns;
};

static void choose_defaults(struct options *options)
{
	if (!options->frequency_hz && !options->period)
		options->frequency_hz = ALWAYS_ON_HZ;
	/* Stores know what to make of CPU time, and would not file cycles under it. */
	if (options->events.count == 0)
		vec_add(&options->events, "cpu-clock");
	options->with_stacks = true;
	options->omits_command_lines = true;
}

static void send_interval(const struct push *push, const struct interval *interval)
{
	export_request_vec requests = { 0 };
	export_encode(&push->settings->export, interval->profile, interval->start_unix_ns, interval->duration_ns,
		      &requests);
	sender_add(push->sender, &requests);
}

static int send_intervals(const struct push *push)
{
	while (!feed_has_ended(push->feed)) {
		struct pollfd signals = { push->signal_fd, POLLIN, 0 };
		poll(&signals, 1, timeout_ms(MIN(feed_next_ns(push->feed), push->end_ns)));
		struct interval interval = { 0 };
		int r = signals.revents || now_ns() >= push->end_ns ? feed_stop(push->feed, &interval)
								    : feed_advance(push->feed, &interval);
		if (r < 0)
			return r;
		if (interval.profile)
			send_interval(push, &interval);
		profile_free(interval.profile);
	}
	return 0;
}

/* Returns whether the last request arrived. */
static bool finish(const struct push *push)
{
	_cleanup_free_ char *summary = NULL;
	bool has_arrived = sender_finish(push->sender, now_ns() + push->settings->http.timeout_ns, &summary);
	if (feed_lost_samples(push->feed) > 0)
		log_warning("%" PRIu64 " samples in all were lost because a buffer filled.",
			    feed_lost_samples(push->feed));
	log_info("the daemon took %" PRIu64 " samples; %s.", feed_samples(push->feed), summary);
	return has_arrived;
}

static void announce(const struct push *push, const struct recording *recording, const char *url)
{
	uint32_t frequency_hz = feed_frequency_hz(push->feed);
	_cleanup_free_ char *rate = frequency_hz ? xasprintf("at %u Hz", frequency_hz)
						 : xasprintf("every %" PRIu64 " events", recording->request.period);
	log_info("trial %s is sampling %s; sending to %s every %g s.", recording->id, rate, url,
		 (double)push->settings->interval_ns / NS_PER_S);
}

static int record_and_send(const struct options *options, const struct push_settings *settings,
			   struct recording *recording, struct http **http)
{
	_cleanup_(daemon_connection_close) struct daemon_connection connection = DAEMON_CONNECTION_CLOSED;
	_cleanup_(feed_freep) struct feed *feed = NULL;
	/* --duration covers all of the feed's trials, so it is not the daemon's to keep. */
	recording->request.duration_ns = 0;
	int r = daemon_connection_open(&connection, options, true);
	if (r >= 0)
		r = feed_start(recording, &connection, settings->interval_ns, &feed);
	if (r < 0)
		return daemon_connection_log_failure(&connection);

	_cleanup_close_ int signal_fd = recording_catch_signals();
	struct push push = { settings, feed, .signal_fd = signal_fd, .end_ns = UINT64_MAX };
	if (options->duration_ns && options->duration_ns < UINT64_MAX - now_ns() - options->delay_ns)
		push.end_ns = now_ns() + options->delay_ns + options->duration_ns;
	/* TLS writes to its socket in a way that raises this signal when the store has hung up. */
	signal(SIGPIPE, SIG_IGN);
	announce(&push, recording, http_url(*http));
	r = sender_start(*http, settings->export.protocol, settings->queue_bytes, &push.sender);
	if (r < 0)
		return log_failure(EXIT_FAILURE, "cannot start a thread: %s. Raise \"ulimit -u\".", strerror(-r));
	*http = NULL;

	int status = send_intervals(&push) < 0 ? daemon_connection_log_failure(&connection) : EXIT_SUCCESS;
	return finish(&push) ? status : EXIT_FAILURE;
}

int command_push(struct options *options)
{
	struct failure failure;
	_cleanup_(push_settings_clear) struct push_settings settings;
	_cleanup_(http_freep) struct http *http = NULL;
	int r = push_settings_read(options, &settings, &failure);
	if (r == 0)
		r = http_new(&settings.http, &http, &failure);
	if (r < 0)
		return log_failure(r == -EINVAL ? EXIT_USAGE : EXIT_FAILURE, "%s%s", failure.message,
				   ends_with(failure.message, ".") ? "" : ".");

	choose_defaults(options);
	_cleanup_(recording_clear) struct recording recording;
	int status = recording_init(&recording, options, true);
	return status != 0 ? status : record_and_send(options, &settings, &recording, &http);
}
