#include "client/commands/recording/recording.h"

#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>

#include "client/commands/recording/control_lines.h"
#include "client/commands/recording/event_names.h"
#include "client/commands/recording/pids.h"
#include "client/commands/recording/system_wide.h"
#include "common/framing.h"
#include "common/os/clock.h"

#define STATUS_INTERVAL_NS (100 * NS_PER_MS)
#define MAX_STATUS_INTERVAL_NS (2 * NS_PER_S) /* the interval doubles up to this under a rate limit */

static int add_events(event_spec_vec *events, const char *list, struct failure *failure)
{
	struct cursor input = cursor_of_text(list), name;
	while (event_names_next(&input, &name)) {
		Hotasm__EventSpec *event = *vec_add(events, xcalloc(1, sizeof(*event)));
		hotasm__event_spec__init(event);
		event->name = cursor_dup(name);
		if (event_names_parse(event->name, "/sys/bus/event_source/devices", event, failure) < 0)
			return -EINVAL;
	}
	return 0;
}

int recording_init(struct recording *recording, const struct options *options, bool needs_pids)
{
	struct failure failure;
	*recording = (struct recording){ HOTASM__START__INIT };
	int r = 0;
	for (size_t i = 0; i < options->events.count && r == 0; i++)
		r = add_events(&recording->events, options->events.items[i], &failure);
	for (size_t i = 0; i < options->counted_events.count && r == 0; i++)
		r = add_events(&recording->counted_events, options->counted_events.items[i], &failure);
	if (r == 0 && system_wide_is_wanted(options))
		r = system_wide_from_options(options, &recording->request, &recording->target_text, &failure);
	else if (r == 0 && needs_pids)
		r = pids_from_options(options, &recording->pids, &recording->tids, &failure);
	if (r < 0)
		return log_failure(r == -EINVAL ? EXIT_USAGE : EXIT_FAILURE, "%s.", failure.message);

	recording->takes_control = options->takes_control;
	Hotasm__Start *request = &recording->request;
	request->frequency_hz = (uint32_t)options->frequency_hz;
	request->with_stacks = options->with_stacks;
	request->stack_bytes = (uint32_t)MIN(options->stack_bytes, UINT32_MAX - 1);
	request->keeps_whole_code = options->keeps_whole_code;
	request->period = options->period;
	request->delay_ns = options->delay_ns;
	request->duration_ns = options->duration_ns;
	request->keep_ns = options->keep_ns;
	request->is_paused = options->is_paused;
	request->name = (char *)options->name;
	request->backend = (Hotasm__Backend)options->backend;
	request->include_children = options->include_children;
	request->with_command_lines = !options->omits_command_lines;
	return 0;
}

static void free_events(event_spec_vec *events)
{
	vec_foreach(event, events) {
		free((*event)->name);
		free(*event);
	}
	vec_free(events);
}

void recording_clear(struct recording *recording)
{
	free_events(&recording->events);
	free_events(&recording->counted_events);
	vec_free(&recording->pids);
	vec_free(&recording->tids);
	free(recording->target_text);
}

int recording_start(struct recording *recording, struct daemon_connection *connection, Hotasm__Reply **ret)
{
	Hotasm__Start *start = &recording->request;
	start->n_pids = recording->pids.count;
	start->pids = recording->pids.items;
	start->n_tids = recording->tids.count;
	start->tids = recording->tids.items;
	start->n_events = recording->events.count;
	start->events = recording->events.items;
	start->n_counted_events = recording->counted_events.count;
	start->counted_events = recording->counted_events.items;
	start->session = connection->session;

	Hotasm__Request request = HOTASM__REQUEST__INIT;
	request.body_case = HOTASM__REQUEST__BODY_START;
	request.start = start;
	request.version = start->n_counted_events > 0 ? PROTOCOL_VERSION_COUNTING : PROTOCOL_VERSION;
	if (start->is_paused || start->keep_ns || start->is_whole_machine || start->cgroup_id)
		request.version = PROTOCOL_VERSION_LONG_TRIALS;
	_cleanup_message_ Hotasm__Reply *reply = NULL;
	int r = daemon_connection_call(connection, &request, &reply, NULL);
	if (r < 0)
		return r;
	snprintf(recording->id, sizeof(recording->id), "%" PRIu64, reply->trials[0]->id);
	if (ret)
		*ret = take_ptr(reply);
	return 0;
}

int recording_catch_signals(void)
{
	sigset_t set;
	sigemptyset(&set);
	sigaddset(&set, SIGINT);
	sigaddset(&set, SIGTERM);
	sigprocmask(SIG_BLOCK, &set, NULL);
	return signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
}

/* After an outage, adds to the failure how to get the profile later, if the daemon will have kept one. */
static int name_stored_trial(const struct recording *recording, struct daemon_connection *connection, int error)
{
	if (error == -EPERM || error == -EBADMSG || daemon_connection_is_private(connection) ||
	    recording->request.is_transient)
		return error;
	struct failure cause = connection->failure;
	return fail(&connection->failure, error, "%s. Then \"hotasmctl report %s\" shows what trial %s recorded",
		    cause.message, recording->id, recording->id);
}

int recording_stop(struct recording *recording, struct daemon_connection *connection, byte_vec *file)
{
	_cleanup_message_ Hotasm__Reply *reply = NULL;
	int r = daemon_connection_ask(connection, HOTASM__REQUEST__BODY_STOP, recording->id, &reply, file);
	if (r < 0)
		return name_stored_trial(recording, connection, r);
	const Hotasm__Trial *trial = reply->trials[0];
	if (trial->end == HOTASM__END__INTERRUPTED && !recording->request.is_transient)
		log_warning("trial %s was cut short after %.1f s: %s.", recording->id,
			    (double)trial->elapsed_ns / NS_PER_S, trial->end_detail);
	return 0;
}

int recording_fetch_since(struct recording *recording, struct daemon_connection *connection, uint64_t since_ns,
			  Hotasm__Reply **ret, byte_vec *file)
{
	Hotasm__Selector selector = HOTASM__SELECTOR__INIT;
	selector.trial = recording->id;
	selector.session = connection->session;
	Hotasm__FetchSince fetch = HOTASM__FETCH_SINCE__INIT;
	fetch.selector = &selector;
	fetch.since_ns = since_ns;

	Hotasm__Request request = HOTASM__REQUEST__INIT;
	request.version = PROTOCOL_VERSION_LONG_TRIALS;
	request.body_case = HOTASM__REQUEST__BODY_FETCH_SINCE;
	request.fetch_since = &fetch;
	return daemon_connection_call(connection, &request, ret, file);
}

void recording_discard(struct recording *recording, struct daemon_connection *connection)
{
	bool may_retry = connection->may_retry;
	connection->may_retry = false;
	if (connection->fd >= 0)
		daemon_connection_ask(connection, HOTASM__REQUEST__BODY_REMOVE, recording->id, NULL, NULL);
	connection->may_retry = may_retry;
}

/* Polls the trial's status. Returns 1 if it still runs, 0 if it has ended, or a negative errno. It does not retry,
 * since signals are blocked and Ctrl-C could not end that wait. After a pause, it puts off *end_ns. */
static int check_progress(const struct recording *recording, struct daemon_connection *connection, bool shows_progress,
			  uint64_t *end_ns)
{
	_cleanup_message_ Hotasm__Reply *reply = NULL;
	connection->may_retry = false;
	int r = daemon_connection_ask(connection, HOTASM__REQUEST__BODY_STATUS, recording->id, &reply, NULL);
	connection->may_retry = true;
	if (r < 0)
		return r;
	const Hotasm__Trial *trial = reply->trials[0];
	if (shows_progress)
		fprintf(stderr, "\r\033[Ktrial %s: %" PRIu64 " samples in %.1f s%s; Ctrl-C stops and reports",
			recording->id, trial->samples, (double)trial->elapsed_ns / NS_PER_S,
			trial->is_paused ? ", paused" : "");
	uint64_t duration_ns = recording->request.duration_ns;
	if (duration_ns && (trial->is_paused || trial->paused_ns))
		*end_ns = now_ns() + MAX(duration_ns - MIN(trial->elapsed_ns, duration_ns), STATUS_INTERVAL_NS);
	return trial->end == HOTASM__END__RUNNING;
}

/* Waits until the trial has ended or is to be stopped. Any failure but a rate limit ends the wait too, since the
 * daemon stops an attached trial when its connection is lost. */
static int await_end(const struct recording *recording, struct daemon_connection *connection, int signal_fd,
		     int stop_fd)
{
	const Hotasm__Start *request = &recording->request;
	uint64_t end_ns = request->duration_ns ? now_ns() + request->delay_ns + request->duration_ns : UINT64_MAX;
	uint64_t interval_ns = STATUS_INTERVAL_NS;
	bool shows_progress = stop_fd < 0 && isatty(STDERR_FILENO);
	struct control_lines lines = { 0 };
	int r = 1;

	/* The trial started before end_ns was computed, so by end_ns it has reached its duration, and its end reads
	 * "duration", not "stopped". */
	for (bool is_over = false; (r > 0 || r == -EAGAIN) && !is_over;) {
		struct pollfd wakers[] = { { signal_fd, POLLIN, 0 }, { stop_fd, POLLIN, 0 } };
		uint64_t next_ns = stop_fd < 0 ? now_ns() + interval_ns : UINT64_MAX;
		poll(wakers, ARRAY_SIZE(wakers), timeout_ms(MIN(next_ns, end_ns)));
		if (wakers[0].revents || (wakers[1].revents && !recording->takes_control))
			break;
		if (wakers[1].revents && !control_lines_read(&lines, stop_fd, connection, recording->id))
			break;
		uint64_t asked_ns = now_ns();
		r = check_progress(recording, connection, shows_progress, &end_ns);
		is_over = asked_ns >= end_ns;
		if (r == -EAGAIN)
			interval_ns = MIN(2 * interval_ns, MAX_STATUS_INTERVAL_NS);
	}
	if (shows_progress)
		fputs("\r\033[K", stderr);
	return r;
}

int recording_finish(struct recording *recording, struct daemon_connection *connection, int stop_fd, byte_vec *file)
{
	_cleanup_close_ int signal_fd = recording_catch_signals();
	int r = await_end(recording, connection, signal_fd, stop_fd);

	struct signalfd_siginfo caught;
	while (read(signal_fd, &caught, sizeof(caught)) > 0)
		continue;
	sigset_t none;
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	if (r == -ETIMEDOUT)
		return name_stored_trial(recording, connection, r);
	return recording_stop(recording, connection, file);
}
