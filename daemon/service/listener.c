#include "daemon/service/listener.h"

#include <libgen.h>
#include <sys/stat.h>
#include <systemd/sd-daemon.h>

#include "common/os/io.h"
#include "common/os/unix_socket.h"

#define RETRY_NS (100 * NS_PER_MS)
#define ACCEPTS_AT_ONCE 8

struct listener {
	struct connection_pool *pool;
	char *own_path;
	int fd;
	sd_event_source *source, *retry_timer;
};

static int on_retry(sd_event_source *source, uint64_t now_us, void *context)
{
	struct listener *listener = context;
	return sd_event_source_set_enabled(listener->source, SD_EVENT_ON);
}

static int on_connect(sd_event_source *source, int fd, uint32_t events, void *context)
{
	struct listener *listener = context;
	for (int i = 0; i < ACCEPTS_AT_ONCE; i++) {
		int accepted = accept4(fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
		if (accepted >= 0) {
			connection_accept(listener->pool, accepted);
			continue;
		}
		/* When accept() fails for lack of descriptors, the socket stays readable and the loop would spin, so
		 * it is ignored for a while. */
		if (errno != EAGAIN) {
			sd_event_source_set_enabled(source, SD_EVENT_OFF);
			loop_set_timer(listener->pool->loop, &listener->retry_timer, RETRY_NS, on_retry, listener);
		}
		break;
	}
	return 0;
}

/* Anyone may connect to the socket file: the service checks each caller itself. */
static int bind_and_listen(const struct sockaddr_un *address)
{
	_cleanup_close_ int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (fd < 0)
		return negative_errno();
	mode_t old_mask = umask(0111);
	int r = bind(fd, (const struct sockaddr *)address, sizeof(*address)) < 0 ? negative_errno() : 0;
	umask(old_mask);
	if (r < 0)
		return r;
	if (listen(fd, MAX_PENDING_CONNECTIONS) < 0)
		return negative_errno();
	return take_fd(&fd);
}

static int listen_at(const char *path, struct failure *failure)
{
	struct sockaddr_un address;
	if (unix_socket_address(path, &address) < 0)
		return fail(failure, -ENAMETOOLONG,
			    "the socket path %s is empty or too long. Choose a shorter one with --socket", path);
	_cleanup_close_ int other = unix_socket_connect(path);
	if (other >= 0)
		return fail(failure, -EADDRINUSE,
			    "another hotasmd is listening on %s. Stop it, or choose another --socket", path);
	struct stat status;
	if (other == -ECONNREFUSED && lstat(path, &status) == 0 && S_ISSOCK(status.st_mode))
		unlink(path);

	_cleanup_free_ char *directory = xstrdup(path);
	io_make_directories(dirname(directory), 0755);
	int fd = bind_and_listen(&address);
	if (fd < 0)
		return fail(failure, fd, "cannot listen on %s: %s. Run hotasmd as root, or choose another --socket",
			    path, strerror(-fd));
	return fd;
}

int listener_new(struct connection_pool *pool, const char *path, struct listener **ret, struct failure *failure)
{
	bool is_passed =
		sd_listen_fds(true) == 1 && sd_is_socket_unix(SD_LISTEN_FDS_START, SOCK_STREAM, 1, NULL, 0) > 0;
	int fd = is_passed ? SD_LISTEN_FDS_START : listen_at(path, failure);
	if (fd < 0)
		return fd;
	io_set_nonblocking(fd);

	struct listener *listener = xcalloc(1, sizeof(*listener));
	*listener = (struct listener){ .pool = pool, .own_path = is_passed ? NULL : xstrdup(path), .fd = fd };
	int r = sd_event_add_io(pool->loop, &listener->source, fd, EPOLLIN, on_connect, listener);
	if (r < 0) {
		listener_free(listener);
		return fail(failure, r, "cannot watch the socket: %s", strerror(-r));
	}
	/* Accepting has a lower priority than the open connections, so that a flood of new ones cannot starve them. */
	sd_event_source_set_priority(listener->source, SD_EVENT_PRIORITY_NORMAL + 1);
	*ret = listener;
	return 0;
}

void listener_free(struct listener *listener)
{
	if (!listener)
		return;
	sd_event_source_disable_unref(listener->source);
	sd_event_source_disable_unref(listener->retry_timer);
	if (listener->own_path)
		unlink(listener->own_path);
	close(listener->fd);
	free(listener->own_path);
	free(listener);
}
