#include "daemon/service/caller.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <poll.h>
#include <sys/stat.h>

#include "common/os/io.h"

#ifndef SO_PEERPIDFD
#define SO_PEERPIDFD 77
#endif

int caller_read_ids(struct caller *caller, int socket, struct failure *failure)
{
	socklen_t size = sizeof(caller->peer);
	if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &caller->peer, &size) < 0)
		return fail(failure, negative_errno(), "cannot learn who is calling: %s", strerror(errno));
	uint32_t groups[MAX_GROUPS];
	size = sizeof(groups);
	if (getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, groups, &size) < 0)
		return fail(failure, -E2BIG, "you are in more than %d groups, the limit. Leave some", MAX_GROUPS);
	vec_append(&caller->groups, groups, size / sizeof(groups[0]));
	return 0;
}

/* Whether the process that connected is still alive, so that its pid cannot have been reused. Before Linux 6.5 there
 * is no SO_PEERPIDFD to ask with, and the answer is yes. */
static bool is_peer_alive(int socket)
{
	_cleanup_close_ int pidfd = -1;
	socklen_t size = sizeof(pidfd);
	if (getsockopt(socket, SOL_SOCKET, SO_PEERPIDFD, &pidfd, &size) < 0)
		return errno == ENOPROTOOPT;
	return poll(&(struct pollfd){ pidfd, POLLIN, 0 }, 1, 0) == 0;
}

/* Finds when the process with pid 1 in a pid namespace started. */
static int find_init_start(int namespace_fd, uint64_t *ret_ns)
{
	_cleanup_(closedirp) DIR *processes = io_open_directory(AT_FDCWD, "/proc");
	for (pid_t pid; processes && (pid = io_next_number(processes)) > 0;) {
		struct proc_status status;
		struct proc_stat stat;
		_cleanup_close_ int dir_fd = proc_open(pid);
		if (dir_fd < 0 || !proc_is_same(namespace_fd, dir_fd, "ns/pid"))
			continue;
		if (proc_read_status(dir_fd, &status, NULL) < 0)
			continue;
		if (status.tids[status.level_count - 1] != 1)
			continue;
		if (proc_read_stat(dir_fd, "stat", &stat) < 0)
			continue;
		*ret_ns = stat.started_ns;
		return 0;
	}
	return -ESRCH;
}

/* Computes the id of a pid namespace, which decides who owns a stored trial. The kernel reuses a dead namespace's
 * inode number, so the id also hashes the start time of the namespace's first process and the boot id. Otherwise a
 * new container would own the trials of an old one. */
static int identify_namespace(int namespace_fd, uint64_t *ret)
{
	char boot_id[40] = "";
	struct stat status;
	uint64_t started_ns;
	if (fstat(namespace_fd, &status) < 0)
		return -ESRCH;
	if (find_init_start(namespace_fd, &started_ns) < 0)
		return -ESRCH;
	io_read_text(AT_FDCWD, "/proc/sys/kernel/random/boot_id", boot_id, sizeof(boot_id));
	uint64_t name = (uint64_t)status.st_ino << 32 ^ started_ns / NS_PER_MS;
	for (const char *c = boot_id; *c; c++)
		name = (name ^ (uint8_t)*c) * 0x100000001b3;
	*ret = name ? name : 1;
	return 0;
}

/* Opens the caller's namespaces and reads its status. Returns false unless they are known to be those of the process
 * that connected. */
static bool inspect_peer(struct caller *caller, int socket, struct proc_status *ret)
{
	_cleanup_close_ int dir_fd = proc_open(caller->peer.pid);
	if (dir_fd < 0)
		return false;
	caller->pid_namespace_fd = openat(dir_fd, "ns/pid", O_RDONLY | O_CLOEXEC);
	if (caller->pid_namespace_fd < 0)
		return false;
	caller->user_namespace_fd = openat(dir_fd, "ns/user", O_RDONLY | O_CLOEXEC);
	if (caller->user_namespace_fd < 0)
		return false;
	if (proc_read_status(dir_fd, ret, NULL) < 0)
		return false;
	if (ret->uid != caller->peer.uid)
		return false;
	/* This check must come last: a peer that is alive now has had its pid during all the reads above. */
	return is_peer_alive(socket);
}

/* Uid 0 alone is not root: a container's processes have it too, and so may a service that has dropped its capabilities.
 */
static bool is_root(const struct caller *caller)
{
	if (caller->peer.uid != 0)
		return false;
	if (!(caller->capabilities & 1ULL << CAP_SYS_PTRACE))
		return false;
	if (caller->pid_level != 0)
		return false;
	return proc_is_same(caller->user_namespace_fd, AT_FDCWD, "/proc/self/ns/user");
}

/* A daemon that runs as root serves everyone. Any other serves its own user and uid 0. */
static bool is_served(uid_t uid)
{
	if (geteuid() == 0)
		return true;
	return uid == geteuid() || uid == 0;
}

int caller_identify(struct caller *caller, int socket, struct failure *failure)
{
	if (caller->peer.pid == 0)
		return fail(failure, -ESRCH,
			    "this daemon runs in a pid namespace that cannot see you. Use the daemon of the host");
	if (!is_served(caller->peer.uid))
		return fail(failure, -EPERM,
			    "this daemon runs as uid %u and serves only that user. Run hotasmd as root", geteuid());

	struct proc_status status;
	if (!inspect_peer(caller, socket, &status))
		return fail(failure, -ESRCH,
			    "the process that opened this connection is gone or has changed its user. Connect again");
	caller->capabilities = status.capabilities;
	caller->pid_level = status.level_count - 1;
	caller->is_root = is_root(caller);

	if (caller->pid_level == 0)
		return 0;
	if (identify_namespace(caller->pid_namespace_fd, &caller->pid_namespace) < 0)
		return fail(failure, -ESRCH, "your pid namespace has no first process any more");
	return 0;
}

void caller_clear(struct caller *caller)
{
	vec_free(&caller->groups);
	closep(&caller->pid_namespace_fd);
	closep(&caller->user_namespace_fd);
}
