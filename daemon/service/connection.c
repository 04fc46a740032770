#include "daemon/service/connection.h"

#include <sys/sendfile.h>

#include "common/framing.h"
#include "common/os/clock.h"
#include "common/os/io.h"
#include "common/text.h"
#include "daemon/service/policy/gate.h"

#define SEND_AT_ONCE_BYTES MIB
#define BACKOFF_NS (250 * NS_PER_MS)

struct connection {
	struct connection_pool *pool;
	struct account *account;
	struct caller caller;
	int fd;
	sd_event_source *source, *timer;
	enum {
		READING,
		WORKING,
		WRITING,
		BACKING_OFF /* after a request over a quota, so that refusals cannot keep the service busy */
	} state;
	bool has_asked, must_back_off;
	bool is_last_reply; /* the connection closes once this reply is out */
	void *peer;         /* what the handlers' on_open returned */
	byte_vec input, output;
	size_t output_sent;
	int profile_fd;
	uint64_t profile_bytes, profile_left;
};

static void enter(struct connection *connection, int state)
{
	static const uint32_t events[] = {
		[READING] = EPOLLIN, [WORKING] = 0, [WRITING] = EPOLLOUT, [BACKING_OFF] = 0
	};
	connection->state = state;
	connection->timer = sd_event_source_disable_unref(connection->timer);
	sd_event_source_set_io_events(connection->source, events[state]);
}

/* Sends as much of the reply and its profile as the socket takes. Returns 1 once all is out, 0 if more remains, or a
 * negative errno. */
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
	if (connection->pool->socket_path)
		reply->socket_path = connection->pool->socket_path;
	append_reply(&connection->output, reply);
	connection->profile_fd = profile_fd;
	connection->profile_bytes = connection->profile_left = reply->profile_bytes;
	connection->account->unread_reply_bytes += connection->output.count;
	connection->account->unread_profile_bytes += connection->profile_bytes;
	enter(connection, WRITING);
	if (send_some(connection) > 0)
		release_reply(connection);
}

void connection_fail(struct connection *connection, const char *message)
{
	_cleanup_free_ char *sanitized = text_sanitize(message);
	Hotasm__Reply reply = HOTASM__REPLY__INIT;
	reply.error = sanitized;
	connection_reply(connection, &reply, -1);
}

void connection_refuse(struct connection *connection, uint32_t pid, const char *reason)
{
	refusals_log(connection->pool->refusals, connection->account, connection->caller.peer.uid, pid, reason);
	connection_fail(connection, reason);
}

static void refuse_and_close(struct connection *connection, const struct failure *failure)
{
	connection->is_last_reply = true;
	connection_refuse(connection, 0, failure->message);
}

static int on_request_deadline(sd_event_source *source, uint64_t now_us, void *context)
{
	struct connection *connection = context;
	if (connection->input.count > 0)
		refuse_and_close(
			connection,
			&(struct failure){ "the rest of the request did not come in time. Send it in one piece" });
	else
		refuse_and_close(
			connection,
			&(struct failure){ "the first request did not come in time. Send it right after connecting" });
	return 0;
}

static void serve(struct connection *connection, struct cursor message)
{
	struct failure failure;
	connection->must_back_off =
		gate_admit_request(connection->pool->config, connection->account, !connection->has_asked, &failure) < 0;
	connection->has_asked = true;
	if (connection->must_back_off) {
		connection_refuse(connection, 0, failure.message);
		return;
	}
	/* The group is checked for each request, since a reload may have changed the setting. */
	if (gate_check_group(connection->pool->config, connection->pool->is_private, &connection->caller, &failure) <
	    0) {
		refuse_and_close(connection, &failure);
		return;
	}
	connection->pool->handlers.on_request(connection->peer, message);
}

static void handle_request(struct connection *connection)
{
	_cleanup_vec_ byte_vec input = connection->input;
	connection->input = (byte_vec){ 0 };
	enter(connection, WORKING);
	uint64_t before_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	serve(connection, cursor_of(input.items + FRAME_HEADER_BYTES, input.count - FRAME_HEADER_BYTES));
	gate_charge_time(connection->pool->config, connection->account, clock_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns);
}

/* Reads no further than the end of one request. Returns false when the client has gone. */
static bool receive(struct connection *connection)
{
	struct failure failure;
	byte_vec *input = &connection->input;
	for (;;) {
		size_t length = input->count < FRAME_HEADER_BYTES ? 0 : framing_length(input->items);
		uint64_t limit = config_machine(connection->pool->config)->request_bytes;
		if (length > limit) {
			failure_describe(&failure,
					 "a request of %zu bytes is past the limit \"request-size\" of %" PRIu64
					 ". Is this a hotasm client?",
					 length, limit);
			refuse_and_close(connection, &failure);
			return true;
		}
		size_t missing = FRAME_HEADER_BYTES + length - input->count;
		if (missing == 0) {
			handle_request(connection);
			return true;
		}

		/* recv() has no buffer for ancillary data, so the kernel closes any descriptor that a client sends. */
		vec_reserve(input, missing);
		ssize_t got = recv(connection->fd, input->items + input->count, missing, MSG_DONTWAIT);
		if (got < 0 && errno == EAGAIN)
			break;
		if (got <= 0 && input->count > 0)
			refuse_and_close(connection,
					 &(struct failure){ "the request ended before the length that it stated" });
		if (got <= 0)
			return input->count > 0;
		input->count += (size_t)got;
	}
	if (input->count > 0 && !connection->timer)
		loop_set_timer(connection->pool->loop, &connection->timer, MAX_REQUEST_WAIT_NS, on_request_deadline,
			       connection);
	return true;
}

static int on_backoff_over(sd_event_source *source, uint64_t now_us, void *context)
{
	enter(context, READING);
	return 0;
}

/* Sends more of the reply, and when all is out, moves on to the next request. Returns false if the connection is to
 * be closed. */
static bool transmit(struct connection *connection)
{
	int r = send_some(connection);
	if (r <= 0)
		return r == 0;
	release_reply(connection);
	enter(connection, connection->must_back_off ? BACKING_OFF : READING);
	if (connection->must_back_off)
		loop_set_timer(connection->pool->loop, &connection->timer, BACKOFF_NS, on_backoff_over, connection);
	return !connection->is_last_reply;
}

static void connection_close(struct connection *connection)
{
	struct connection_pool *pool = connection->pool;
	pool->handlers.on_close(connection->peer);
	vec_remove_value(&pool->open, connection);
	connection->account->connections--;
	release_reply(connection);
	sd_event_source_disable_unref(connection->source);
	sd_event_source_disable_unref(connection->timer);
	caller_clear(&connection->caller);
	vec_free(&connection->input);
	close(connection->fd);
	free(connection);
}

static int on_socket(sd_event_source *source, int fd, uint32_t events, void *context)
{
	struct connection *connection = context;
	struct connection_pool *pool = connection->pool;
	/* The other states poll for no event, so in them a wake-up means a hang-up or an error. */
	bool goes_on = false;
	if (connection->state == READING)
		goes_on = receive(connection);
	else if (connection->state == WRITING)
		goes_on = transmit(connection);
	if (!goes_on) {
		connection_close(connection);
		pool->on_hang_up(pool->context);
	}
	return 0;
}

/* Sends the reason to a socket that was not admitted. It gets no struct connection and no event source, so that a
 * flood of connections costs the service less than it costs the sender. */
static void reject(int fd, struct failure *failure)
{
	_cleanup_vec_ byte_vec output = { 0 };
	Hotasm__Reply reply = HOTASM__REPLY__INIT;
	reply.error = failure->message;
	append_reply(&output, &reply);
	send(fd, output.items, output.count, MSG_NOSIGNAL | MSG_DONTWAIT);
}

/* Checks the quotas, and then identifies the caller. Identifying cannot wait for the first request, since the pid
 * may have been reused by then. The quotas come first because they are cheap, and bound how often a user can make
 * the service read /proc. */
static int admit(struct connection_pool *pool, struct account *account, struct caller *caller, int fd,
		 struct failure *failure)
{
	int r = gate_admit_connection(pool->config, pool->is_private, account, caller, failure);
	if (r < 0)
		return r;
	uint64_t before_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	r = caller_identify(caller, fd, failure);
	gate_charge_time(pool->config, account, clock_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns);
	return r;
}

void connection_accept(struct connection_pool *pool, int accepted)
{
	_cleanup_close_ int fd = accepted;
	_cleanup_(caller_clear) struct caller caller = CALLER_UNKNOWN;
	struct failure failure;
	int r = caller_read_ids(&caller, fd, &failure);
	struct account *account = accounts_get(pool->accounts, caller.peer.uid);
	if (r >= 0)
		r = admit(pool, account, &caller, fd, &failure);
	if (r < 0) {
		refusals_log(pool->refusals, account, caller.peer.uid, 0, failure.message);
		reject(fd, &failure);
		return;
	}

	struct connection *connection = xcalloc(1, sizeof(*connection));
	*connection = (struct connection){ pool, account, caller, take_fd(&fd), .profile_fd = -1 };
	caller = CALLER_UNKNOWN;
	account->connections++;
	vec_add(&pool->open, connection);
	connection->peer = pool->handlers.on_open(pool->handlers.context, connection);
	io_set_nonblocking(connection->fd);
	loop_set_timer(pool->loop, &connection->timer, MAX_REQUEST_WAIT_NS, on_request_deadline, connection);
	if (sd_event_add_io(pool->loop, &connection->source, connection->fd, EPOLLIN, on_socket, connection) < 0)
		connection_close(connection);
}

void connection_pool_clear(struct connection_pool *pool)
{
	while (pool->open.count > 0)
		connection_close(pool->open.items[pool->open.count - 1]);
	vec_free(&pool->open);
}

const struct caller *connection_caller(const struct connection *connection)
{
	return &connection->caller;
}

struct account *connection_account(const struct connection *connection)
{
	return connection->account;
}

bool connection_is_private(const struct connection *connection)
{
	return connection->pool->is_private;
}
