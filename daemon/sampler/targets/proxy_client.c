#include "daemon/sampler/targets/proxy_client.h"

#include <poll.h>

#include "common/os/io.h"
#include "common/os/memory_proxy.h"
#include "common/os/unix_socket.h"
#include "common/os/yama.h"

/* The wait for a reply is bounded, since hotasmctl may be suspended, as by Ctrl-Z, and the rings must still be
 * drained. */
#define MAX_PROXY_WAIT_NS (2 * NS_PER_S)

static struct {
	bool has_connected; /* or has tried to */
	int fd;
	bool is_reply_overdue;
	bool was_refused;
	struct proxy_reply reply;
} proxy = { .fd = -1 };

static void connect_once(void)
{
	if (proxy.has_connected)
		return;
	proxy.has_connected = true;
	const char *name = getenv(MEMORY_PROXY_VARIABLE);
	_cleanup_close_ int fd = name ? unix_socket_connect_abstract(name, MAX_PROXY_WAIT_NS) : -1;
	struct ucred peer;
	if (fd >= 0 && unix_socket_peer(fd, &peer) == 0 && peer.uid == geteuid())
		proxy.fd = take_fd(&fd);
}

/* Fills proxy.reply. *ret_fd is the descriptor that came with it, or -1. */
static int receive_reply(int timeout_ms, int *ret_fd)
{
	struct pollfd wait = { proxy.fd, POLLIN, 0 };
	proxy.is_reply_overdue = TEMP_FAILURE_RETRY(poll(&wait, 1, timeout_ms)) <= 0;
	if (proxy.is_reply_overdue)
		return -ETIMEDOUT;

	_cleanup_vec_ int_vec fds = { 0 };
	ssize_t got = io_receive_fds(proxy.fd, &proxy.reply, sizeof(proxy.reply), &fds, 0);
	_cleanup_close_ int fd = fds.count > 0 ? fds.items[0] : -1;
	if (got != (ssize_t)offsetof(struct proxy_reply, data) + MAX(proxy.reply.result, 0))
		return -EBADMSG;
	*ret_fd = take_fd(&fd);
	return 0;
}

/* Returns whether the proxy answered. A request is only sent once the last has its reply, so a proxy that is suspended
 * costs one wait, and is used again when it has resumed. */
static bool ask(struct proxy_request request, int dir_fd, int *ret_fd)
{
	connect_once();
	if (proxy.fd < 0)
		return false;
	_cleanup_close_ int stale_fd = -1;
	if (proxy.is_reply_overdue && receive_reply(0, &stale_fd) == -ETIMEDOUT)
		return false;
	if (io_send_fds(proxy.fd, &request, sizeof(request), &dir_fd, dir_fd >= 0, MSG_DONTWAIT) < 0)
		return false;
	return receive_reply(MAX_PROXY_WAIT_NS / NS_PER_MS, ret_fd) == 0;
}

/* Asks for at most request.size bytes, and copies them to `buffer`. *ret is their number, or a negative errno. */
static bool ask_to_read(struct proxy_request request, void *buffer, int *ret)
{
	_cleanup_close_ int unwanted_fd = -1;
	if (!ask(request, -1, &unwanted_fd) || proxy.reply.result > (int32_t)request.size)
		return false;
	memcpy(buffer, proxy.reply.data, (size_t)MAX(proxy.reply.result, 0));
	*ret = proxy.reply.result;
	return true;
}

int proxy_client_open_memory(int dir_fd)
{
	int fd = -1;
	if (!ask((struct proxy_request){ PROXY_OPEN_MEMORY }, dir_fd, &fd))
		return yama_open_memory(dir_fd);
	return fd >= 0 ? fd : MIN(proxy.reply.result, -1);
}

ssize_t proxy_client_read_memory(pid_t tid, uint64_t address, void *buffer, size_t size)
{
	struct proxy_request request = { PROXY_READ_MEMORY, .tid = tid, .address = address,
					 .size = (uint32_t)MIN(size, MAX_PROXY_DATA_BYTES) };
	int r;
	return ask_to_read(request, buffer, &r) ? r : yama_read_memory(tid, address, buffer, size);
}

int proxy_client_read_syscall(pid_t pid, pid_t tid, char *text, size_t size)
{
	struct proxy_request request = { PROXY_READ_SYSCALL, pid, tid, (uint32_t)MIN(size - 1, MAX_PROXY_DATA_BYTES) };
	int r;
	if (!ask_to_read(request, text, &r))
		r = yama_read_syscall(pid, tid, text, size);
	text[MAX(r, 0)] = '\0';
	/* Yama refuses the read with EPERM. EACCES is not Yama's: it comes from opening another user's file. */
	proxy.was_refused |= r == -EPERM;
	return r;
}

const char *proxy_client_explain_refusal(void)
{
	enum yama_scope scope = proxy.was_refused ? yama_scope() : YAMA_ABSENT;
	if (scope < YAMA_DESCENDANTS)
		return NULL;
	if (scope >= YAMA_NOBODY)
		return "Threads that wait are [unknown], because kernel.yama.ptrace_scope is 3, which lets nobody read "
		       "their stacks. Only a reboot can lower it.";
	if (scope == YAMA_ROOT_ONLY)
		return "Threads that wait are [unknown], because kernel.yama.ptrace_scope is 2, which lets only a "
		       "root daemon with \"read-memory = on\" read their stacks.";
	if (proxy.fd >= 0)
		return "Some threads that waited are [unknown]: kernel.yama.ptrace_scope is 1, so only hotasmctl could "
		       "read their stacks, and it did not answer, as happens while it is suspended.";
	return "Threads that wait are [unknown], because kernel.yama.ptrace_scope is 1, which keeps a daemon that is "
	       "not root from reading their stacks. Start hotasmd as root.";
}
