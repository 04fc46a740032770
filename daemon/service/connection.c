#include "daemon/service/connection.h"

#include <sys/sendfile.h>

#include "common/framing.h"
#include "common/os/clock.h"
#include "common/os/io.h"
#include "common/text.h"
#include "daemon/service/policy/gate.h"
#include "daemon/service/policy/refusals.h"
#include "daemon/service/requests.h"
#include "daemon/service/trials/trial.h"

#define SEND_AT_ONCE_BYTES MIB
#define REST_NS (250 * NS_PER_MS)

struct connection {
	struct service *service;
	struct account *account;
	struct caller caller;
	int fd;
	sd_event_source *source, *timer;
	enum {
		READING,
		WORKING,
		WRITING,
		RESTING /* after a request that was over a quota, so that refusing them does not keep the service busy
			 */
	} state;
	bool has_asked, must_rest;
	bool is_last_reply; /* what the client sends next can no longer be understood */
	trial_vec attached_trials;
	byte_vec input, output;
	size_t output_sent;
	int profile_fd;
	uint64_t profile_bytes, profile_left;
};

static void enter(struct connection *connection, int state)
{
	static const uint32_t events[] = { [READING] = EPOLLIN, [WORKING] = 0, [WRITING] = EPOLLOUT, [RESTING] = 0 };
	connection->state = state;
	connection->timer = sd_event_source_disable_unref(connection->timer);
	sd_event_source_set_io_events(connection->source, events[state]);
}

/* Returns 1 once the whole reply is out. */
static int send_some(struct connection *connection)
{
	byte_vec *output = &connection->output;
	if (connection->output_sent < output->count) {
		ssize_t sent = send(connection->fd, output->items + connection->output_sent,
				    output->count - connection->output_sent, MSG_NOSIGNAL | MSG_DONTWAIT);
		if (sent < 0)
			return errno == EAGAIN ? 0 : negative_errno();
		connection->output_sent += (size_t)sent;
	}
	if (connection->output_sent == output->count && connection->profile_left > 0) {
		ssize_t sent = sendfile(connection->fd, connection->profile_fd, NULL,
					MIN(connection->profile_left, SEND_AT_ONCE_BYTES));
		if (sent <= 0)
			return sent < 0 && errno == EAGAIN ? 0 : -EIO;
		connection->profile_left -= (size_t)sent;
	}
	return connection->output_sent == output->count && connection->profile_left == 0;
}

static void append_reply(byte_vec *output, Hotasm__Reply *reply)
{
	reply->version = PROTOCOL_VERSION;
	reply->daemon_version = PACKAGE_VERSION;
	framing_append(output, &reply->base);
}

static void release_reply(struct connection *connection)
{
	connection->account->unread_reply_bytes -= connection->output.count;
	connection->account->unread_profile_bytes -= connection->profile_bytes;
	vec_free(&connection->output);
	connection->output_sent = connection->profile_bytes = 0;
	closep(&connection->profile_fd);
}

void connection_reply(struct connection *connection, Hotasm__Reply *reply, int profile_fd)
{
	assert(connection->state != WRITING);
	append_reply(&connection->output, reply);
	connection->profile_fd = profile_fd;
	connection->profile_bytes = connection->profile_left = reply->profile_bytes;
	connection->account->unread_reply_bytes += connection->output.count;
	connection->account->unread_profile_bytes += connection->profile_bytes;
	enter(connection, WRITING);
	if (send_some(connection) > 0)
		release_reply(connection);
}

void connection_fail(struct connection *connection, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	_cleanup_free_ char *raw = xvasprintf(format, arguments);
	va_end(arguments);
	_cleanup_free_ char *message = text_sanitize(raw);
	Hotasm__Reply reply = HOTASM__REPLY__INIT;
	reply.error = message;
	connection_reply(connection, &reply, -1);
}

void connection_refuse(struct connection *connection, uint32_t pid, const char *reason)
{
	refusals_log(connection->service, connection->account, connection->caller.peer.uid, pid, reason);
	connection_fail(connection, "%s", reason);
}

static void refuse_for_good(struct connection *connection, const struct failure *failure)
{
	connection->is_last_reply = true;
	connection_refuse(connection, 0, failure->message);
}

static int on_request_deadline(sd_event_source *source, uint64_t now_us, void *context)
{
	struct connection *connection = context;
	if (connection->input.count > 0)
		refuse_for_good(
			connection,
			&(struct failure){ "the rest of the request did not come in time. Send it in one piece" });
	else
		refuse_for_good(
			connection,
			&(struct failure){ "the first request did not come in time. Send it right after connecting" });
	return 0;
}

static void serve(struct connection *connection, struct cursor message)
{
	struct failure failure;
	connection->must_rest =
		gate_admit_request(connection->service, connection->account, !connection->has_asked, &failure) < 0;
	connection->has_asked = true;
	if (connection->must_rest) {
		connection_refuse(connection, 0, failure.message);
		return;
	}
	/* A reload may have changed the group. */
	if (gate_check_group(connection->service, &connection->caller, &failure) < 0) {
		refuse_for_good(connection, &failure);
		return;
	}
	requests_handle(connection, message);
}

static void handle_request(struct connection *connection)
{
	_cleanup_vec_ byte_vec input = connection->input;
	connection->input = (byte_vec){ 0 };
	enter(connection, WORKING);
	uint64_t before_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	serve(connection, cursor_of(input.items + FRAME_HEADER_BYTES, input.count - FRAME_HEADER_BYTES));
	gate_charge_time(connection->service, connection->account, clock_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns);
}

/* Reads no further than the end of one request. Returns false when the client has gone. */
static bool receive(struct connection *connection)
{
	struct failure failure;
	byte_vec *input = &connection->input;
	for (;;) {
		size_t length = input->count < FRAME_HEADER_BYTES ? 0 : framing_length(input->items);
		uint64_t limit = config_machine(connection->service->config)->request_bytes;
		if (length > limit) {
			failure_describe(&failure,
					 "a request of %zu bytes is past the limit \"request-size\" of %" PRIu64
					 ". Is this a hotasm client?",
					 length, limit);
			refuse_for_good(connection, &failure);
			return true;
		}
		size_t missing = FRAME_HEADER_BYTES + length - input->count;
		if (missing == 0) {
			handle_request(connection);
			return true;
		}

		/* With no room for control data, the kernel closes any descriptor that a client sends. */
		vec_reserve(input, missing);
		ssize_t got = recv(connection->fd, input->items + input->count, missing, MSG_DONTWAIT);
		if (got < 0 && errno == EAGAIN)
			break;
		if (got <= 0 && input->count > 0)
			refuse_for_good(connection,
					&(struct failure){ "the request ended before the length that it stated" });
		if (got <= 0)
			return input->count > 0;
		input->count += (size_t)got;
	}
	if (input->count > 0 && !connection->timer)
		service_set_timer(connection->service, &connection->timer, MAX_REQUEST_WAIT_NS, on_request_deadline,
				  connection);
	return true;
}

static int on_rested(sd_event_source *source, uint64_t now_us, void *context)
{
	enter(context, READING);
	return 0;
}

/* Returns false when the connection is over. */
static bool transmit(struct connection *connection)
{
	int r = send_some(connection);
	if (r <= 0)
		return r == 0;
	release_reply(connection);
	enter(connection, connection->must_rest ? RESTING : READING);
	if (connection->must_rest)
		service_set_timer(connection->service, &connection->timer, REST_NS, on_rested, connection);
	return !connection->is_last_reply;
}

static int on_socket(sd_event_source *source, int fd, uint32_t events, void *context)
{
	struct connection *connection = context;
	struct service *service = connection->service;
	bool goes_on = connection->state == READING ? receive(connection)
						    : connection->state == WRITING && transmit(connection);
	if (!goes_on) {
		connection_close(connection);
		service_check_exit(service);
	}
	return 0;
}

/* A flood of these must cost the service less than it costs its sender, so they never become connections. */
static void turn_away(int fd, struct failure *failure)
{
	_cleanup_vec_ byte_vec output = { 0 };
	Hotasm__Reply reply = HOTASM__REPLY__INIT;
	reply.error = failure->message;
	append_reply(&output, &reply);
	send(fd, output.items, output.count, MSG_NOSIGNAL | MSG_DONTWAIT);
}

/* The caller's pid is looked up at once, since it may be another process's later. The quotas come first: they are
 * cheap to check, and they bound how often a user can have that done. */
static int admit(struct service *service, struct account *account, struct caller *caller, int fd,
		 struct failure *failure)
{
	int r = gate_admit_connection(service, account, caller, failure);
	if (r < 0)
		return r;
	uint64_t before_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	r = caller_identify(caller, fd, failure);
	gate_charge_time(service, account, clock_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns);
	return r;
}

void connection_accept(struct service *service, int accepted)
{
	_cleanup_close_ int fd = accepted;
	_cleanup_(caller_clear) struct caller caller = CALLER_UNKNOWN;
	struct failure failure;
	int r = caller_read_ids(&caller, fd, &failure);
	struct account *account = accounts_get(service->accounts, caller.peer.uid);
	if (r < 0 || admit(service, account, &caller, fd, &failure) < 0) {
		refusals_log(service, account, caller.peer.uid, 0, failure.message);
		turn_away(fd, &failure);
		return;
	}

	struct connection *connection = xcalloc(1, sizeof(*connection));
	*connection = (struct connection){ service, account, caller, take_fd(&fd), .profile_fd = -1 };
	caller = CALLER_UNKNOWN;
	account->connections++;
	vec_add(&service->connections, connection);
	io_set_nonblocking(connection->fd);
	service_set_timer(service, &connection->timer, MAX_REQUEST_WAIT_NS, on_request_deadline, connection);
	if (sd_event_add_io(service->loop, &connection->source, connection->fd, EPOLLIN, on_socket, connection) < 0)
		connection_close(connection);
}

void connection_close(struct connection *connection)
{
	struct service *service = connection->service;
	trial_forget_connection(service, connection);
	vec_remove_value(&service->connections, connection);
	connection->account->connections--;
	release_reply(connection);
	sd_event_source_disable_unref(connection->source);
	sd_event_source_disable_unref(connection->timer);
	caller_clear(&connection->caller);
	vec_free(&connection->input);
	vec_free(&connection->attached_trials);
	close(connection->fd);
	free(connection);
}

struct service *connection_service(const struct connection *connection)
{
	return connection->service;
}

const struct caller *connection_caller(const struct connection *connection)
{
	return &connection->caller;
}

struct account *connection_account(const struct connection *connection)
{
	return connection->account;
}

trial_vec *connection_attached_trials(struct connection *connection)
{
	return &connection->attached_trials;
}
