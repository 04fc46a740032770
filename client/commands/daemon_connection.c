#include "client/commands/daemon_connection.h"

#include <fcntl.h>
#include <poll.h>

#include "client/commands/recording/proxy_server.h"
#include "client/profile/profile.h"
#include "common/bounds.h"
#include "common/os/clock.h"
#include "common/os/install.h"
#include "common/os/io.h"
#include "common/os/memory_proxy.h"
#include "common/os/spawn.h"
#include "common/os/unix_socket.h"
#include "common/os/yama.h"
#include "common/quantity.h"
#include "common/text.h"

/* A restarting daemon may wait MAX_SHUTDOWN_WAIT_NS for its predecessor's samplers before it answers, so the timeout
 * is longer than that. */
#define DEFAULT_TIMEOUT_NS (2 * MAX_SHUTDOWN_WAIT_NS)
#define MIN_TIMEOUT_NS NS_PER_MS
#define MAX_TIMEOUT_NS (NS_PER_S * 24 * 3600)
#define RETRY_INTERVAL_MS 100
/* Bounds how often a request is sent again after a hang-up, in case it is what crashes the daemon. */
#define MAX_HANG_UPS_PER_CALL 3

static const char *chosen_socket(const struct options *options)
{
	const char *inherited = getenv("HOTASM_SOCKET");
	if (options->socket_path)
		return options->socket_path;
	return inherited && inherited[0] ? inherited : NULL;
}

const char *daemon_connection_socket_path(const struct options *options)
{
	const char *chosen = chosen_socket(options);
	return chosen ? chosen : DEFAULT_SOCKET_PATH;
}

static int start_private_daemon(struct daemon_connection *connection)
{
	_cleanup_free_ char *path = install_find("hotasmd", "sbin", SBINDIR);
	_cleanup_close_ int program_fd = path ? open(path, O_PATH | O_CLOEXEC) : -1;
	int sockets[2];
	if (program_fd < 0 || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) < 0)
		return fail(&connection->failure, -ENOENT,
			    "no daemon is running, and there is no hotasmd in %s to start. Reinstall hotasm", SBINDIR);
	connection->fd = sockets[0];
	_cleanup_close_ int theirs = sockets[1];

	if (connection->launches != LAUNCHES_NONE && yama_scope() == YAMA_DESCENDANTS)
		connection->proxy = proxy_server_new(connection->launches == LAUNCHES_MANY);
	unsetenv(MEMORY_PROXY_VARIABLE);
	if (connection->proxy)
		setenv(MEMORY_PROXY_VARIABLE, proxy_server_name(connection->proxy), true);
	pid_t pid =
		spawn(program_fd, (char *[]){ "hotasmd", "--private", NULL }, &theirs, 1, &connection->private_pidfd);
	if (pid < 0)
		return fail(&connection->failure, pid, "cannot start %s: %s", path, strerror(-pid));
	int r = connection->proxy ? proxy_server_start(connection->proxy, pid) : 0;
	return r < 0 ? fail(&connection->failure, r, "cannot start a thread: %s. Raise \"ulimit -u\"", strerror(-r))
		     : 0;
}

static int read_timeout(struct daemon_connection *connection)
{
	const char *text = getenv("HOTASM_TIMEOUT");
	connection->timeout_ns = DEFAULT_TIMEOUT_NS;
	if (!text || !text[0])
		return 0;
	int r = quantity_parse_ns(text, &connection->timeout_ns);
	if (r < 0 || connection->timeout_ns < MIN_TIMEOUT_NS || connection->timeout_ns > MAX_TIMEOUT_NS)
		return fail(&connection->failure, -EINVAL,
			    "HOTASM_TIMEOUT is \"%.40s\". Set it to a time between 1ms and 1d, such as 60s", text);
	return 0;
}

static double seconds(uint64_t time_ns)
{
	return (double)time_ns / NS_PER_S;
}

static int fail_silent(struct daemon_connection *connection, uint64_t waited_ns)
{
	if (daemon_connection_is_private(connection))
		return fail(&connection->failure, -ETIMEDOUT,
			    "the private daemon has not answered for %g s. On a slow machine, raise HOTASM_TIMEOUT",
			    seconds(waited_ns));
	return fail(&connection->failure, -ETIMEDOUT,
		    "the daemon on %s has not answered for %g s: it is stopped, stuck or starved of CPU time. See "
		    "\"systemctl status hotasmd\", or raise HOTASM_TIMEOUT",
		    connection->path, seconds(waited_ns));
}

static int connect_to_service(struct daemon_connection *connection)
{
	int fd = unix_socket_connect_within(connection->path, connection->timeout_ns);
	if (fd == -EAGAIN)
		return fail_silent(connection, connection->timeout_ns);
	if (fd < 0)
		return fd;
	connection->fd = fd;
	connection->is_fresh = true;
	return 0;
}

int daemon_connection_open(struct daemon_connection *connection, const struct options *options, bool may_go_private)
{
	const char *path = connection->path = daemon_connection_socket_path(options);
	/* getsid() gives 0 if the session's leader is outside this pid namespace, as after nsenter. To the daemon 0
	 * means no session, so such sessions share UINT32_MAX. */
	pid_t session = getsid(0);
	connection->session = session > 0 ? (uint32_t)session : UINT32_MAX;
	int r = read_timeout(connection);
	if (r < 0)
		return r;
	r = connect_to_service(connection);
	if (r == 0 || r == -ETIMEDOUT)
		return r;
	bool is_absent = r == -ENOENT || r == -ECONNREFUSED;
	if (is_absent && may_go_private && streq(path, DEFAULT_SOCKET_PATH))
		return start_private_daemon(connection);
	if (is_absent && chosen_socket(options))
		return fail(&connection->failure, r,
			    "no daemon is listening on %s. Start one with \"sudo hotasmd --socket %s\", or correct "
			    "--socket or HOTASM_SOCKET",
			    path, path);
	if (is_absent)
		return fail(&connection->failure, r,
			    "no daemon is listening on %s. Start it with \"sudo systemctl start hotasmd\" or \"sudo "
			    "hotasmd\". Without one, \"hotasmctl run\" and \"hotasmctl start --duration 5 --report\" "
			    "start their own, if kernel.perf_event_paranoid is 2 or less",
			    path);
	return fail(&connection->failure, r,
		    "cannot connect to the daemon at %s: %s. Check the path and its permissions", path, strerror(-r));
}

void daemon_connection_close(struct daemon_connection *connection)
{
	closep(&connection->fd);
	proxy_server_free(take_ptr(connection->proxy));
	if (connection->private_pidfd < 0)
		return;
	/* A private daemon removes its files and exits when its connection closes. Give it time for that. */
	poll(&(struct pollfd){ connection->private_pidfd, POLLIN, 0 }, 1, MAX_SHUTDOWN_WAIT_NS / NS_PER_MS);
	spawn_reap(connection->private_pidfd);
	closep(&connection->private_pidfd);
}

bool daemon_connection_is_private(const struct daemon_connection *connection)
{
	return connection->private_pidfd >= 0;
}

char *daemon_connection_shared_path(const struct daemon_connection *connection)
{
	if (connection->private_path[0])
		return xstrdup(connection->private_path);
	if (streq(connection->path, DEFAULT_SOCKET_PATH))
		return NULL;
	_cleanup_free_ char *absolute = connection->path[0] == '/' ? NULL : realpath(connection->path, NULL);
	return absolute && strlen(absolute) < UNIX_SOCKET_NAME_BYTES ? take_ptr(absolute) : xstrdup(connection->path);
}

void daemon_connection_disconnect(struct daemon_connection *connection)
{
	connection->lost_connections += connection->fd >= 0;
	closep(&connection->fd);
}

static int receive_bytes(struct daemon_connection *connection, uint64_t size, uint64_t limit, uint64_t timeout_ns,
			 byte_vec *ret)
{
	if (size > limit)
		return fail(&connection->failure, -EBADMSG,
			    "the reply is far too large. Check that the socket is hotasmd's");
	vec_reserve(ret, size);
	unix_socket_set_timeout(connection->fd, SO_RCVTIMEO, timeout_ns);
	int r = io_read_exact(connection->fd, ret->items, size);
	/* After a failed read the socket is dropped, or the late reply would be taken for that of the next request. */
	if (r < 0)
		daemon_connection_disconnect(connection);
	if (r == -EAGAIN)
		return fail_silent(connection, timeout_ns);
	if (r < 0)
		return fail(&connection->failure, -ECONNRESET,
			    "the daemon closed the connection. See its log, and try again");
	ret->count = size;
	return 0;
}

/* The longest that a healthy daemon works on a request before it answers. */
static uint64_t work_ns(const Hotasm__Request *request)
{
	switch (request->body_case) {
	case HOTASM__REQUEST__BODY_START:
		return MAX_START_WAIT_NS;
	case HOTASM__REQUEST__BODY_STOP:
	case HOTASM__REQUEST__BODY_REMOVE:
		return MAX_SAMPLER_WAIT_NS;
	case HOTASM__REQUEST__BODY_FETCH:
	case HOTASM__REQUEST__BODY_FETCH_SINCE:
		return MAX_CHECKPOINT_WAIT_NS;
	default:
		return 0;
	}
}

/* Whether a refusal passes with time. Refusals carry no error code, so the two such in daemon/service/policy/gate.c
 * are recognised by their text. */
static bool is_temporary(const char *refusal)
{
	return strstr(refusal, "\"requests-per-second\"") || strstr(refusal, "have not read");
}

static void sanitize(char **text)
{
	if (text_is_sanitized(*text))
		return;
	_cleanup_free_ char *raw = *text;
	*text = text_sanitize(raw);
}

static int receive_reply(struct daemon_connection *connection, const Hotasm__Request *request, Hotasm__Reply **ret)
{
	_cleanup_vec_ byte_vec header = { 0 }, body = { 0 };
	int r = receive_bytes(connection, FRAME_HEADER_BYTES, FRAME_HEADER_BYTES,
			      work_ns(request) + connection->timeout_ns, &header);
	if (r == 0)
		r = receive_bytes(connection, framing_length(header.items), MAX_REPLY_BYTES, connection->timeout_ns,
				  &body);
	if (r < 0)
		return r;
	_cleanup_message_ Hotasm__Reply *reply = hotasm__reply__unpack(NULL, body.count, body.items);
	if (reply && reply->error[0])
		return fail(&connection->failure, is_temporary(reply->error) ? -EAGAIN : -EPERM, "%s", reply->error);
	bool is_list = request->body_case == HOTASM__REQUEST__BODY_LIST;
	if (!reply || reply->version == 0 || (!is_list && reply->n_trials != 1))
		return fail(&connection->failure, -EBADMSG,
			    "the reply makes no sense. Check that the socket is hotasmd's");
	for (size_t i = 0; i < reply->n_trials; i++) {
		Hotasm__Trial *trial = reply->trials[i];
		sanitize(&trial->name);
		sanitize(&trial->command);
		sanitize(&trial->end_detail);
		sanitize(&trial->phase);
		for (size_t j = 0; j < trial->n_events; j++)
			sanitize(&trial->events[j]);
	}
	*ret = take_ptr(reply);
	return 0;
}

static int reconnect(struct daemon_connection *connection)
{
	if (daemon_connection_is_private(connection))
		return fail(&connection->failure, -ECONNRESET, "the private daemon has died. Try again");
	int r = connect_to_service(connection);
	if (r == 0 || r == -ETIMEDOUT)
		return r;
	return fail(&connection->failure, -ECONNRESET,
		    "the daemon on %s went away, and has not come back (%s). See its log, and start it again",
		    connection->path, strerror(-r));
}

static int call_once(struct daemon_connection *connection, Hotasm__Request *request, Hotasm__Reply **ret,
		     byte_vec *file)
{
	int r = connection->fd < 0 ? reconnect(connection) : 0;
	if (r < 0)
		return r;
	_cleanup_vec_ byte_vec frame = { 0 }, compressed = { 0 };
	request->version = MAX(request->version, PROTOCOL_VERSION);
	framing_append(&frame, &request->base);
	/* A failed send is ignored: the daemon has hung up, and the reason may be waiting to be read as the reply. */
	for (ssize_t done = 0, sent = 0; (size_t)done < frame.count && sent >= 0; done += sent)
		sent = io_send_fds(connection->fd, frame.items + done, frame.count - (size_t)done, NULL, 0, 0);

	_cleanup_message_ Hotasm__Reply *reply = NULL;
	r = receive_reply(connection, request, &reply);
	/* The daemon closes a new connection that is over the rate limit. No trial can be attached to it yet, so it
	 * does not count as lost. */
	if (r == -EAGAIN && connection->is_fresh)
		closep(&connection->fd);
	connection->is_fresh = false;
	if (r == 0)
		r = receive_bytes(connection, reply->profile_bytes, MAX_PROFILE_BYTES, connection->timeout_ns,
				  &compressed);
	if (r < 0)
		return r;
	connection->has_served = true;
	if (daemon_connection_is_private(connection))
		copy_text(connection->private_path, sizeof(connection->private_path), reply->socket_path);
	if (file)
		profile_file_make(reply->trials[0], cursor_of(compressed.items, compressed.count), file);
	for (size_t i = 0; i < reply->n_notes && file && !ret; i++)
		log_warning("%s.", reply->notes[i]);
	if (ret)
		*ret = take_ptr(reply);
	return 0;
}

/* A command's first request is not retried after a rate limit, since that limit exists to slow new commands down. A
 * private daemon that has died never comes back. */
static bool is_worth_retrying(const struct daemon_connection *connection, int error)
{
	if (!connection->may_retry)
		return false;
	if (error == -EAGAIN)
		return connection->has_served;
	return error == -ECONNRESET && !daemon_connection_is_private(connection);
}

int daemon_connection_call(struct daemon_connection *connection, Hotasm__Request *request, Hotasm__Reply **ret,
			   byte_vec *file)
{
	unsigned lost_before = connection->lost_connections;
	int r = call_once(connection, request, ret, file);
	uint64_t deadline_ns = now_ns() + connection->timeout_ns;
	while (is_worth_retrying(connection, r) && now_ns() < deadline_ns &&
	       connection->lost_connections - lost_before < MAX_HANG_UPS_PER_CALL) {
		poll(NULL, 0, RETRY_INTERVAL_MS);
		r = call_once(connection, request, ret, file);
	}
	return r;
}

static int ask_about(struct daemon_connection *connection, Hotasm__Request__BodyCase what, const char *trial,
		     Hotasm__Reply **ret, byte_vec *file)
{
	Hotasm__Selector selector = HOTASM__SELECTOR__INIT;
	selector.trial = (char *)trial;
	selector.session = connection->session;
	Hotasm__Stop stop = HOTASM__STOP__INIT;
	stop.selector = &selector;
	stop.want_profile = file != NULL;

	Hotasm__Request request = HOTASM__REQUEST__INIT;
	request.body_case = what;
	if (what == HOTASM__REQUEST__BODY_STOP)
		request.stop = &stop;
	else
		request.fetch = &selector;
	return daemon_connection_call(connection, &request, ret, file);
}

/* Replaces a trial of NULL with HOTASM_TRIAL, or with "", which leaves the choice to the daemon. */
static int choose_trial(struct daemon_connection *connection, const char **trial)
{
	if (*trial && !**trial)
		return fail(&connection->failure, -EINVAL,
			    "the name of the trial is empty. Did the command that started it fail?");
	const char *inherited = getenv("HOTASM_TRIAL");
	if (!*trial)
		*trial = inherited ? inherited : "";
	return 0;
}

int daemon_connection_ask(struct daemon_connection *connection, Hotasm__Request__BodyCase what, const char *trial,
			  Hotasm__Reply **ret, byte_vec *file)
{
	if (choose_trial(connection, &trial) < 0)
		return -EINVAL;
	if (what != HOTASM__REQUEST__BODY_STOP && what != HOTASM__REQUEST__BODY_REMOVE)
		return ask_about(connection, what, trial, ret, file);

	/* A stop or a removal may rightly take over a minute, so a status request goes first, which detects a hung
	 * daemon much sooner. Its reply also gives the id, and only an id still means the same trial if the request
	 * is retried after a restart. */
	_cleanup_message_ Hotasm__Reply *status = NULL;
	int r = ask_about(connection, HOTASM__REQUEST__BODY_STATUS, trial, &status, NULL);
	if (r < 0)
		return r;
	_cleanup_free_ char *id = xasprintf("%" PRIu64, status->trials[0]->id);
	return ask_about(connection, what, id, ret, file);
}

int daemon_connection_switch(struct daemon_connection *connection, Hotasm__Request__BodyCase what, const char *trial,
			     const char *phase)
{
	if (choose_trial(connection, &trial) < 0)
		return -EINVAL;
	Hotasm__Selector selector = HOTASM__SELECTOR__INIT;
	selector.trial = (char *)trial;
	selector.session = connection->session;
	Hotasm__Mark mark = HOTASM__MARK__INIT;
	mark.selector = &selector;
	mark.phase = (char *)phase;

	Hotasm__Request request = HOTASM__REQUEST__INIT;
	request.version = PROTOCOL_VERSION_LONG_TRIALS;
	request.body_case = what;
	if (what == HOTASM__REQUEST__BODY_MARK)
		request.mark = &mark;
	else
		request.pause = &selector;
	return daemon_connection_call(connection, &request, NULL, NULL);
}

int daemon_connection_list(struct daemon_connection *connection, bool everyone, Hotasm__Reply **ret)
{
	Hotasm__List list = HOTASM__LIST__INIT;
	list.everyone = everyone;
	Hotasm__Request request = HOTASM__REQUEST__INIT;
	request.body_case = HOTASM__REQUEST__BODY_LIST;
	request.list = &list;
	return daemon_connection_call(connection, &request, ret, NULL);
}

int daemon_connection_log_failure(const struct daemon_connection *connection)
{
	return log_failure(EXIT_FAILURE, "%s%s", connection->failure.message,
			   ends_with(connection->failure.message, "?") ? "" : ".");
}
