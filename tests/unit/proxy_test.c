#include <sys/prctl.h>
#include <sys/wait.h>

#include "tests/unit/test.h"

#include "client/commands/recording/proxy_server.h"
#include "common/os/memory_proxy.h"
#include "common/os/unix_socket.h"

static const char secret[] = "only for the sampler";

/* Asks for `size` bytes at the secret's address in a process. Returns the reply's result, or -EPIPE with no reply. */
static int ask(int fd, pid_t pid, uint32_t size, struct proxy_reply *reply)
{
	struct proxy_request request = { PROXY_READ_MEMORY, pid, pid, size, (uintptr_t)secret };
	send(fd, &request, sizeof(request), MSG_NOSIGNAL);
	return recv(fd, reply, sizeof(*reply), 0) > 0 ? reply->result : -EPIPE;
}

static bool is_served(const char *name, struct proxy_reply *reply)
{
	_cleanup_close_ int fd = unix_socket_connect_abstract(name, 0);
	if (ask(fd, getpid(), MAX_PROXY_DATA_BYTES + 1, reply) != -EINVAL)
		return false;
	return ask(fd, getpid(), sizeof(secret), reply) == sizeof(secret) && streq(reply->data, secret);
}

TEST(the_memory_proxy_serves_the_first_child_of_its_daemon_and_nobody_else)
{
	static struct proxy_reply reply;
	struct proxy_server *server = proxy_server_new(false);
	assert_non_null(server);
	const char *name = proxy_server_name(server);
	/* This process plays the daemon, so it is no child of the daemon's. It connects first. */
	_cleanup_close_ int stranger = unix_socket_connect_abstract(name, 0);
	assert_true(stranger >= 0);
	pid_t sampler = fork();
	if (sampler == 0)
		_exit(is_served(name, &reply) ? EXIT_SUCCESS : EXIT_FAILURE);
	assert_int_equal(proxy_server_start(server, getpid()), 0);

	int status = -1;
	assert_int_equal(ask(stranger, sampler, sizeof(secret), &reply), -EPIPE);
	assert_int_equal(waitpid(sampler, &status, 0), sampler);
	assert_int_equal(status, 0);
	assert_int_equal(unix_socket_connect_abstract(name, 0), -ECONNREFUSED);
	proxy_server_free(server);
	prctl(PR_SET_CHILD_SUBREAPER, 0);
}

TEST(a_memory_proxy_for_many_serves_each_child_of_its_daemon_in_turn)
{
	static struct proxy_reply reply;
	struct proxy_server *server = proxy_server_new(true);
	assert_non_null(server);
	const char *name = proxy_server_name(server);
	assert_int_equal(proxy_server_start(server, getpid()), 0);
	for (int run = 0; run < 3; run++) {
		pid_t sampler = fork();
		if (sampler == 0)
			_exit(is_served(name, &reply) ? EXIT_SUCCESS : EXIT_FAILURE);
		int status = -1;
		assert_int_equal(waitpid(sampler, &status, 0), sampler);
		assert_int_equal(status, 0);
		_cleanup_close_ int stranger = unix_socket_connect_abstract(name, 0);
		assert_true(stranger >= 0);
		assert_int_equal(ask(stranger, getpid(), sizeof(secret), &reply), -EPIPE);
	}
	proxy_server_free(server);
	prctl(PR_SET_CHILD_SUBREAPER, 0);
}
