/* The "top" command. It runs a transient trial, fetches its new epochs once a second, and joins those of the last five
 * seconds. top_screen.c draws them. */

#include <poll.h>

#include "client/commands/commands.h"
#include "client/commands/recording/recording.h"
#include "client/commands/top_screen.h"
#include "client/profile/profile_join.h"
#include "common/os/clock.h"

#define FIRST_UPDATE_NS (300 * NS_PER_MS)
#define UPDATE_INTERVAL_NS NS_PER_S
#define WINDOW_NS (5 * NS_PER_S)

struct top {
	struct recording *recording;
	struct daemon_connection *connection;
	struct view view;
	VEC(struct profile *) ranges; /* of the present trial; each starts where the one before ended */
	uint64_t fetched_until_ns;
	struct profile *profile; /* the ranges joined */
	struct analysis *analysis;
	struct top_screen screen;
	bool has_ended;
	bool needs_trial;         /* the last trial ended when its connection closed */
	uint64_t outage_since_ns; /* 0 while the daemon is there */
};

static void drop_oldest_ranges(struct top *top, size_t count)
{
	for (size_t i = 0; i < count; i++)
		profile_free(top->ranges.items[i]);
	vec_remove(&top->ranges, 0, count);
}

static int add_range(struct top *top, const Hotasm__Reply *reply, const byte_vec *file)
{
	struct profile *range;
	int r = profile_parse(cursor_of(file->items, file->count), &range, &top->connection->failure);
	if (r < 0)
		return r;
	/* The daemon has dropped what came between, as when top was suspended for longer than the window. */
	if (reply->since_ns != top->fetched_until_ns)
		drop_oldest_ranges(top, top->ranges.count);
	top->fetched_until_ns = reply->until_ns;
	/* Ranges within a pause take no time, and would pile up. */
	if (top->ranges.count > 0 && top->ranges.items[top->ranges.count - 1]->elapsed_ns == 0)
		profile_free(top->ranges.items[--top->ranges.count]);
	vec_add(&top->ranges, range);

	size_t first = top->ranges.count;
	for (uint64_t covered_ns = 0; first > 0 && covered_ns < WINDOW_NS;)
		covered_ns += top->ranges.items[--first]->elapsed_ns;
	drop_oldest_ranges(top, first);
	return 0;
}

static int show(struct top *top, const Hotasm__Reply *reply, const byte_vec *file)
{
	int r = add_range(top, reply, file);
	if (r < 0)
		return r;
	top->screen.analysis = NULL;
	analysis_free(take_ptr(top->analysis));
	profile_free(take_ptr(top->profile));
	r = profile_join(top->ranges.items, top->ranges.count, &top->profile, &top->connection->failure);
	if (r < 0)
		return r;
	top->screen.analysis = top->analysis = analysis_new(top->profile, &top->view);
	return 0;
}

static int start_trial(struct top *top)
{
	drop_oldest_ranges(top, top->ranges.count);
	top->fetched_until_ns = 0;
	int r = recording_start(top->recording, top->connection, NULL);
	top->needs_trial = r < 0;
	return r;
}

static int advance(struct top *top)
{
	if (top->needs_trial)
		return start_trial(top);
	_cleanup_vec_ byte_vec file = { 0 };
	_cleanup_message_ Hotasm__Reply *reply = NULL;
	int r = recording_fetch_since(top->recording, top->connection, top->fetched_until_ns, &reply, &file);
	/* Without a new profile, the last one stays on the screen. */
	if (r >= 0 && (reply->profile_bytes > 0 || !top->profile))
		r = show(top, reply, &file);
	if (r < 0)
		return r;
	Hotasm__End end = reply->trials[0]->end;
	if (end == HOTASM__END__RUNNING) {
		/* The daemon adds a note to a fetch only if the resolver did not deliver in time. */
		top->screen.status = reply->n_notes > 0 ? "; out of date, as the resolver does not answer" : "";
		return 0;
	}
	top->screen.status = end == HOTASM__END__EXITED ? "; the target has exited" : "; the trial has ended";
	/* Keep polling an interrupted trial. A daemon that shuts down interrupts its trials first, and only a later
	 * request finds it gone and makes top wait for the next one. */
	top->has_ended = end != HOTASM__END__INTERRUPTED;
	return 0;
}

/* Does not sleep and retry when the daemon is away or busy, since keys would go unread. The next update tries again. */
static int update(struct top *top)
{
	int r = advance(top);
	if (r == -ECONNRESET && !daemon_connection_is_private(top->connection)) {
		top->needs_trial = true;
		top->screen.status = "; waiting for the daemon";
		if (top->outage_since_ns == 0)
			top->outage_since_ns = now_ns();
		return now_ns() - top->outage_since_ns < top->connection->timeout_ns ? 0 : r;
	}
	top->outage_since_ns = 0;
	return r == -EAGAIN ? 0 : r;
}

static int watch(struct top *top, int signal_fd)
{
	for (uint64_t update_at_ns = now_ns() + FIRST_UPDATE_NS; top_screen_read_keys(&top->screen);) {
		if (!top->has_ended && now_ns() >= update_at_ns) {
			int r = update(top);
			if (r < 0)
				return r;
			update_at_ns = now_ns() + UPDATE_INTERVAL_NS;
		}
		top->view.width = top_screen_width();
		top_screen_draw(&top->screen);
		/* SIGWINCH interrupts poll(), and ncurses then reports the resize as a key. */
		struct pollfd wakers[] = { { STDIN_FILENO, POLLIN, 0 }, { signal_fd, POLLIN, 0 } };
		poll(wakers, ARRAY_SIZE(wakers),
		     top->has_ended ? (int)(UPDATE_INTERVAL_NS / NS_PER_MS) : timeout_ms(update_at_ns));
		if (wakers[0].revents & (POLLHUP | POLLERR) || wakers[1].revents)
			break;
	}
	return 0;
}

int command_top(struct options *options)
{
	if (options->counted_events.count > 0)
		return log_failure(EXIT_USAGE, "top shows no counters. Give --count to start or run.");
	_cleanup_(recording_clear) struct recording recording;
	int status = recording_init(&recording, options, true);
	if (status != 0)
		return status;
	if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
		return log_failure(
			EXIT_FAILURE,
			"top needs a terminal. In a script, use \"hotasmctl start --pid PID --duration 5 --report\".");
	recording.request.is_transient = true;
	recording.request.keep_ns = WINDOW_NS;
	_cleanup_(daemon_connection_close) struct daemon_connection connection = DAEMON_CONNECTION_CLOSED;
	if (daemon_connection_open(&connection, options, true) < 0)
		return daemon_connection_log_failure(&connection);
	if (recording_start(&recording, &connection, NULL) < 0)
		return daemon_connection_log_failure(&connection);

	_cleanup_close_ int signal_fd = recording_catch_signals();
	if (top_screen_open() < 0)
		return log_failure(EXIT_FAILURE, "cannot use this terminal. Set TERM, to xterm for example.");
	connection.may_retry = false;
	struct top top = { &recording, &connection, options->view, .screen.status = "" };
	top.view.last_ns = WINDOW_NS;
	int r = watch(&top, signal_fd);
	top_screen_close(&top.screen);
	analysis_free(top.analysis);
	profile_free(top.profile);
	drop_oldest_ranges(&top, top.ranges.count);
	vec_free(&top.ranges);
	if (r < 0)
		return daemon_connection_log_failure(&connection);
	recording_discard(&recording, &connection);
	return EXIT_SUCCESS;
}
