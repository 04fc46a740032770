#include "client/commands/link.h"

#include <fcntl.h>
#include <poll.h>

#include "client/commands/proxy_server.h"
#include "client/report/profile.h"
#include "common/bounds.h"
#include "common/install.h"
#include "common/io.h"
#include "common/memory_proxy.h"
#include "common/spawn.h"
#include "common/text.h"
#include "common/unix_socket.h"
#include "common/yama.h"

static const char *chosen_socket(const struct options *options)
{
	const char *inherited = getenv("HOTASM_SOCKET");
	return options->socket_path ? options->socket_path : inherited && inherited[0] ? inherited : NULL;
}

const char *link_socket_path(const struct options *options)
{
	const char *chosen = chosen_socket(options);
	return chosen ? chosen : DEFAULT_SOCKET_PATH;
}

static int start_private_daemon(struct link *link)
{
	_cleanup_free_ char *path = install_find("hotasmd", "sbin", SBINDIR);
	_cleanup_close_ int program_fd = path ? open(path, O_PATH | O_CLOEXEC) : -1;
	int sockets[2];
	if (program_fd < 0 || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) < 0)
		return fail(&link->failure, -ENOENT,
			    "no daemon is running, and there is no hotasmd in %s to start. Reinstall hotasm", SBINDIR);
	link->fd = sockets[0];
	_cleanup_close_ int theirs = sockets[1];

	link->proxy = link->launches_targets && yama_scope() == YAMA_DESCENDANTS ? proxy_server_new() : NULL;
	unsetenv(MEMORY_PROXY_VARIABLE);
	if (link->proxy)
		setenv(MEMORY_PROXY_VARIABLE, proxy_server_name(link->proxy), true);
	pid_t pid = spawn(program_fd, (char *[]){ "hotasmd", "--private", NULL }, &theirs, 1, &link->private_pidfd);
	if (pid < 0)
		return fail(&link->failure, pid, "cannot start %s: %s", path, strerror(-pid));
	int r = link->proxy ? proxy_server_start(link->proxy, pid) : 0;
	return r < 0 ? fail(&link->failure, r, "cannot start a thread: %s. Raise \"ulimit -u\"", strerror(-r)) : 0;
}

int link_open(struct link *link, const struct options *options, bool may_go_private)
{
	const char *path = link_socket_path(options);
	/* A session whose leader is outside this pid namespace, as after nsenter, has no number but is still one. */
	pid_t session = getsid(0);
	link->session = session > 0 ? (uint32_t)session : UINT32_MAX;
	int r = unix_socket_connect(path);
	if (r >= 0) {
		link->fd = r;
		return 0;
	}
	bool is_absent = r == -ENOENT || r == -ECONNREFUSED;
	if (is_absent && may_go_private && streq(path, DEFAULT_SOCKET_PATH))
		return start_private_daemon(link);
	if (is_absent && chosen_socket(options))
		return fail(&link->failure, r,
			    "no daemon is listening on %s. Start one with \"sudo hotasmd --socket %s\", or correct "
			    "--socket or HOTASM_SOCKET",
			    path, path);
	if (is_absent)
		return fail(&link->failure, r,
			    "no daemon is listening on %s. Start it with \"sudo systemctl start hotasmd\" or \"sudo "
			    "hotasmd\". Without "
			    "one, \"hotasmctl run\" and \"hotasmctl start --duration 5 --report\" still work",
			    path);
	return fail(&link->failure, r, "cannot connect to the daemon at %s: %s. Check the path and its permissions",
		    path, strerror(-r));
}

void link_close(struct link *link)
{
	closep(&link->fd);
	proxy_server_free(take_ptr(link->proxy));
	if (link->private_pidfd < 0)
		return;
	/* It exits by itself, once it has removed its files. */
	poll(&(struct pollfd){ link->private_pidfd, POLLIN, 0 }, 1, MAX_SHUTDOWN_WAIT_NS / NS_PER_MS);
	spawn_reap(link->private_pidfd);
	closep(&link->private_pidfd);
}

static int receive_bytes(struct link *link, uint64_t size, uint64_t limit, byte_vec *ret)
{
	if (size > limit)
		return fail(&link->failure, -EBADMSG, "the reply is far too large. Check that the socket is hotasmd's");
	vec_reserve(ret, size);
	if (io_read_exact(link->fd, ret->items, size) < 0)
		return fail(&link->failure, -ECONNRESET,
			    "the daemon closed the connection. See its log, and try again");
	ret->count = size;
	return 0;
}

static void make_plain(char **text)
{
	if (text_is_plain(*text))
		return;
	_cleanup_free_ char *raw = *text;
	*text = text_escape(raw);
}

static int receive_reply(struct link *link, bool is_list, Hotasm__Reply **ret)
{
	_cleanup_vec_ byte_vec header = { 0 }, body = { 0 };
	int r = receive_bytes(link, FRAME_HEADER_BYTES, FRAME_HEADER_BYTES, &header);
	if (r == 0)
		r = receive_bytes(link, framing_length(header.items), MAX_REPLY_BYTES, &body);
	if (r < 0)
		return r;
	_cleanup_message_ Hotasm__Reply *reply = hotasm__reply__unpack(NULL, body.count, body.items);
	if (reply && reply->error[0])
		return fail(&link->failure, -EPERM, "%s", reply->error);
	if (!reply || reply->version == 0 || (!is_list && reply->n_trials != 1))
		return fail(&link->failure, -EBADMSG, "the reply makes no sense. Check that the socket is hotasmd's");
	for (size_t i = 0; i < reply->n_trials; i++) {
		Hotasm__Trial *trial = reply->trials[i];
		make_plain(&trial->name);
		make_plain(&trial->command);
		make_plain(&trial->end_detail);
		for (size_t j = 0; j < trial->n_events; j++)
			make_plain(&trial->events[j]);
	}
	*ret = take_ptr(reply);
	return 0;
}

int link_call(struct link *link, Hotasm__Request *request, Hotasm__Reply **ret, byte_vec *file)
{
	_cleanup_vec_ byte_vec frame = { 0 }, compressed = { 0 };
	request->version = PROTOCOL_VERSION;
	framing_append(&frame, &request->base);
	/* If this fails, the daemon has hung up, and may have said why. */
	for (ssize_t done = 0, sent = 0; (size_t)done < frame.count && sent >= 0; done += sent)
		sent = io_send_fds(link->fd, frame.items + done, frame.count - (size_t)done, NULL, 0, 0);

	_cleanup_message_ Hotasm__Reply *reply = NULL;
	int r = receive_reply(link, request->body_case == HOTASM__REQUEST__BODY_LIST, &reply);
	if (r == 0)
		r = receive_bytes(link, reply->profile_bytes, MAX_PROFILE_BYTES, &compressed);
	if (r < 0)
		return r;
	if (file)
		profile_file_make(reply->trials[0], cursor_of(compressed.items, compressed.count), file);
	if (ret)
		*ret = take_ptr(reply);
	return 0;
}

int link_ask(struct link *link, Hotasm__Request__BodyCase what, const char *trial, Hotasm__Reply **ret, byte_vec *file)
{
	const char *inherited = getenv("HOTASM_TRIAL");
	Hotasm__Selector selector = HOTASM__SELECTOR__INIT;
	selector.trial = (char *)(trial ? trial : inherited ? inherited : "");
	selector.session = link->session;
	if (trial && !trial[0])
		return fail(&link->failure, -EINVAL,
			    "the name of the trial is empty. Did the command that started it fail?");
	Hotasm__Stop stop = HOTASM__STOP__INIT;
	stop.selector = &selector;
	stop.want_profile = file != NULL;

	Hotasm__Request request = HOTASM__REQUEST__INIT;
	request.body_case = what;
	if (what == HOTASM__REQUEST__BODY_STOP)
		request.stop = &stop;
	else
		request.fetch = &selector;
	return link_call(link, &request, ret, file);
}

int link_list(struct link *link, bool everyone, Hotasm__Reply **ret)
{
	Hotasm__List list = HOTASM__LIST__INIT;
	list.everyone = everyone;
	Hotasm__Request request = HOTASM__REQUEST__INIT;
	request.body_case = HOTASM__REQUEST__BODY_LIST;
	request.list = &list;
	return link_call(link, &request, ret, NULL);
}

int link_log_failure(const struct link *link)
{
	return log_failure(EXIT_FAILURE, "%s%s", link->failure.message,
			   ends_with(link->failure.message, "?") ? "" : ".");
}
