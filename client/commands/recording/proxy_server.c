#include "client/commands/recording/proxy_server.h"

#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>

#include "common/os/io.h"
#include "common/os/memory_proxy.h"
#include "common/os/proc.h"
#include "common/os/unix_socket.h"
#include "common/os/yama.h"

struct proxy_server {
	int listen_fd;
	int quit_fd; /* an eventfd that tells the thread to end */
	char name[UNIX_SOCKET_NAME_BYTES];
	pid_t daemon_pid;
	bool serves_many;
	pthread_t thread;
	bool has_thread;
	struct proxy_reply reply;
};

struct proxy_server *proxy_server_new(bool serves_many)
{
	struct proxy_server *server = xcalloc(1, sizeof(*server));
	server->listen_fd = unix_socket_listen_abstract(server->name);
	server->serves_many = serves_many;
	server->quit_fd = eventfd(0, EFD_CLOEXEC);
	if (server->listen_fd < 0 || server->quit_fd < 0) {
		proxy_server_free(server);
		return NULL;
	}
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	return server;
}

void proxy_server_free(struct proxy_server *server)
{
	if (!server)
		return;
	if (server->has_thread) {
		eventfd_write(server->quit_fd, 1);
		pthread_join(server->thread, NULL);
	}
	closep(&server->listen_fd);
	closep(&server->quit_fd);
	free(server);
}

const char *proxy_server_name(const struct proxy_server *server)
{
	return server->name;
}

/* The access check. Anyone can connect to an abstract socket, and serving any process but the sampler, even one of
 * this user's, would defeat Yama. */
static bool is_from_sampler(const struct proxy_server *server, int fd)
{
	struct ucred peer;
	struct proc_stat stat;
	if (unix_socket_peer(fd, &peer) < 0)
		return false;
	if (peer.uid != geteuid())
		return false;
	_cleanup_close_ int dir_fd = proc_open(peer.pid);
	if (dir_fd < 0)
		return false;
	if (proc_read_stat(dir_fd, "stat", &stat) < 0)
		return false;
	return stat.parent == server->daemon_pid;
}

/* Returns the waiting connection if it is a sampler's, or a negative errno. */
static int accept_sampler(struct proxy_server *server)
{
	_cleanup_close_ int fd = accept4(server->listen_fd, NULL, NULL, SOCK_CLOEXEC);
	if (fd < 0 && errno != EAGAIN)
		closep(&server->listen_fd);
	if (fd < 0 || !is_from_sampler(server, fd))
		return -EPERM;
	/* A sampler connects while its trial starts, so this is before the profiled command runs. */
	if (!server->serves_many)
		closep(&server->listen_fd);
	return take_fd(&fd);
}

static int read_for(const struct proxy_request *request, char data[static MAX_PROXY_DATA_BYTES])
{
	if (request->size == 0 || request->size > MAX_PROXY_DATA_BYTES)
		return -EINVAL;
	if (request->type == PROXY_READ_MEMORY)
		return (int)yama_read_memory(request->tid, request->address, data, request->size);
	if (request->type == PROXY_READ_SYSCALL)
		return yama_read_syscall(request->pid, request->tid, data, request->size);
	return -EINVAL;
}

/* Answers one request of the sampler's. Returns false once the sampler has gone. */
static bool answer(int fd, struct proxy_reply *reply)
{
	struct proxy_request request;
	_cleanup_vec_ int_vec received = { 0 };
	_cleanup_close_ int memory_fd = -1;
	bool is_whole = io_receive_fds(fd, &request, sizeof(request), &received, 0) == sizeof(request);
	if (is_whole && request.type == PROXY_OPEN_MEMORY && received.count == 1) {
		memory_fd = yama_open_memory(received.items[0]);
		reply->result = MIN(memory_fd, 0);
	} else if (is_whole) {
		reply->result = read_for(&request, reply->data);
	}
	vec_foreach(each, &received)
		close(*each);
	if (!is_whole)
		return false;

	size_t size = offsetof(struct proxy_reply, data) + (size_t)MAX(reply->result, 0);
	return io_send_fds(fd, reply, size, &memory_fd, memory_fd >= 0, MSG_DONTWAIT) >= 0;
}

/* A connection is checked as soon as it comes, even while another is served. One that waited in the queue could outlive
 * its process, and the next sampler could get that pid. */
static void *serve(void *context)
{
	struct proxy_server *server = context;
	_cleanup_close_ int sampler_fd = -1;
	for (;;) {
		struct pollfd quit = { server->quit_fd, POLLIN, 0 };
		struct pollfd wakers[] = { quit, { sampler_fd, POLLIN, 0 }, { server->listen_fd, POLLIN, 0 } };
		if (TEMP_FAILURE_RETRY(poll(wakers, ARRAY_SIZE(wakers), -1)) < 0 || wakers[0].revents)
			break;
		if (wakers[1].revents && !answer(sampler_fd, &server->reply))
			closep(&sampler_fd);
		int next_fd = wakers[2].revents ? accept_sampler(server) : -1;
		if (next_fd >= 0) {
			closep(&sampler_fd);
			sampler_fd = next_fd;
		}
	}
	closep(&server->listen_fd);
	return NULL;
}

int proxy_server_start(struct proxy_server *server, pid_t daemon_pid)
{
	server->daemon_pid = daemon_pid;
	/* The thread inherits this mask, which leaves every signal to the main thread. */
	sigset_t all, before;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	int error = pthread_create(&server->thread, NULL, serve, server);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	server->has_thread = error == 0;
	return -error;
}
