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

/* Whether the process that connected still has its pid. Before Linux 6.5 there is no way to ask. */
static bool is_peer_alive(int socket)
{
	_cleanup_close_ int pidfd = -1;
	socklen_t size = sizeof(pidfd);
	if (getsockopt(socket, SOL_SOCKET, SO_PEERPIDFD, &pidfd, &size) < 0)
		return errno == ENOPROTOOPT;
	return poll(&(struct pollfd){ pidfd, POLLIN, 0 }, 1, 0) == 0;
}

static int find_init_start(int namespace_fd, uint64_t *ret_ns)
{
	_cleanup_(closedirp) DIR *processes = io_open_directory(AT_FDCWD, "/proc");
	for (pid_t pid; processes && (pid = io_next_number(processes)) > 0;) {
		struct proc_status status;
		struct proc_stat stat;
		_cleanup_close_ int dir_fd = proc_open(pid);
		if (dir_fd >= 0 && proc_is_same(namespace_fd, dir_fd, "ns/pid") &&
		    proc_read_status(dir_fd, &status, NULL) == 0 && status.tids[status.level_count - 1] == 1 &&
		    proc_read_stat(dir_fd, "stat", &stat) == 0) {
			*ret_ns = stat.started_ns;
			return 0;
		}
	}
	return -ESRCH;
}

/* The next container gets the inode number of the last, so the boot and the start of its first process count too. */
static int name_namespace(int namespace_fd, uint64_t *ret)
{
	char boot_id[40] = "";
	struct stat status;
	uint64_t started_ns;
	if (fstat(namespace_fd, &status) < 0 || find_init_start(namespace_fd, &started_ns) < 0)
		return -ESRCH;
	io_read_text(AT_FDCWD, "/proc/sys/kernel/random/boot_id", boot_id, sizeof(boot_id));
	uint64_t name = (uint64_t)status.st_ino << 32 ^ started_ns / NS_PER_MS;
	for (const char *c = boot_id; *c; c++)
		name = (name ^ (uint8_t)*c) * 0x100000001b3;
	*ret = name ? name : 1;
	return 0;
}

int caller_identify(struct caller *caller, int socket, struct failure *failure)
{
	if (caller->peer.pid == 0)
		return fail(failure, -ESRCH,
			    "this daemon runs in a pid namespace that cannot see you. Use the daemon of the host");
	if (geteuid() != 0 && caller->peer.uid != geteuid() && caller->peer.uid != 0)
		return fail(failure, -EPERM,
			    "this daemon runs as uid %u and serves only that user. Run hotasmd as root", geteuid());

	struct proc_status status;
	_cleanup_close_ int dir_fd = proc_open(caller->peer.pid);
	caller->pid_namespace_fd = dir_fd < 0 ? -1 : openat(dir_fd, "ns/pid", O_RDONLY | O_CLOEXEC);
	caller->user_namespace_fd = dir_fd < 0 ? -1 : openat(dir_fd, "ns/user", O_RDONLY | O_CLOEXEC);
	if (caller->pid_namespace_fd < 0 || caller->user_namespace_fd < 0 ||
	    proc_read_status(dir_fd, &status, NULL) < 0 || status.uid != caller->peer.uid || !is_peer_alive(socket))
		return fail(failure, -ESRCH,
			    "the process that opened this connection is gone or has changed its user. Connect again");

	caller->capabilities = status.capabilities;
	caller->pid_level = status.level_count - 1;
	caller->is_root = caller->peer.uid == 0 && status.capabilities & 1ULL << CAP_SYS_PTRACE &&
			  caller->pid_level == 0 &&
			  proc_is_same(caller->user_namespace_fd, AT_FDCWD, "/proc/self/ns/user");
	if (caller->pid_level > 0 && name_namespace(caller->pid_namespace_fd, &caller->pid_namespace) < 0)
		return fail(failure, -ESRCH, "your pid namespace has no first process any more");
	return 0;
}

void caller_clear(struct caller *caller)
{
	vec_free(&caller->groups);
	closep(&caller->pid_namespace_fd);
	closep(&caller->user_namespace_fd);
}
