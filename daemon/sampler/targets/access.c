#include "daemon/sampler/targets/access.h"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include "common/os/clock.h"
#include "common/os/credentials.h"
#include "common/os/io.h"
#include "common/os/pidfd.h"

struct access {
	int socket, pidfd; /* of the child; both -1 if the sampler makes the check itself */
	uint32_t question;
};

struct answer {
	uint32_t question, is_allowed;
};

/* The file must be read and not merely opened: anyone can open the empty maps of a kernel thread, or of a main thread
 * that has exited. */
static bool can_read_maps(int task_fd)
{
	char text[2];
	return io_read_text(task_fd, "maps", text, sizeof(text)) > 0;
}

/* Keeps the caller from tracing the child, and makes the child die with the sampler. The kernel resets both settings
 * when credentials change, so this follows each change. */
static int protect_child(void)
{
	if (prctl(PR_SET_DUMPABLE, 0) < 0)
		return negative_errno();
	return prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 ? negative_errno() : 0;
}

static int become_caller(const struct trial_spec *spec)
{
	const struct identity *caller = &spec->caller;
	bool is_nested = !proc_is_same(SAMPLER_FD_CALLER_USER_NAMESPACE, AT_FDCWD, "/proc/self/ns/user");
	int r = credentials_become(caller->uid, caller->gid, caller->groups, caller->group_count);
	if (r < 0)
		return r;
	/* The child now has the caller's uid. Until it is non-dumpable, only the capabilities that it still holds keep
	 * the caller from tracing it. */
	r = protect_child();
	if (r < 0)
		return r;
	/* Join the caller's user namespace. From outside it, the caller's uid could be that namespace's owner, which
	 * has every capability in it, and the child would have more rights than the caller. */
	if (is_nested && setns(SAMPLER_FD_CALLER_USER_NAMESPACE, CLONE_NEWUSER) < 0)
		return negative_errno();
	r = protect_child();
	if (r < 0)
		return r;
	r = credentials_set_capabilities(is_nested ? spec->caller_capabilities : 0);
	if (r < 0)
		return r;
	return protect_child();
}

/* Leaves the child with its socket as standard input, the caller's ids, and no other descriptor of the sampler's. */
static int confine_child(const struct trial_spec *spec, int socket)
{
	if (dup2(socket, STDIN_FILENO) < 0)
		return negative_errno();
	if (close_range(SPAWN_FIRST_FD, SAMPLER_FD_CALLER_USER_NAMESPACE - 1, 0) < 0)
		return negative_errno();
	if (close_range(SAMPLER_FD_CALLER_USER_NAMESPACE + 1, ~0U, 0) < 0)
		return negative_errno();
	int r = become_caller(spec);
	if (r < 0)
		return r;
	return close_range(SPAWN_FIRST_FD, ~0U, 0) < 0 ? negative_errno() : 0;
}

static _Noreturn void answer_questions(const struct trial_spec *spec, int socket)
{
	if (confine_child(spec, socket) < 0)
		_exit(EXIT_FAILURE);

	for (int_vec fds = { 0 };; fds.count = 0) {
		struct answer answer;
		ssize_t got = io_receive_fds(STDIN_FILENO, &answer.question, sizeof(answer.question), &fds, 0);
		if (got <= 0 || fds.count != 1)
			_exit(EXIT_SUCCESS);
		answer.is_allowed = can_read_maps(fds.items[0]);
		close(fds.items[0]);
		send(STDIN_FILENO, &answer, sizeof(answer), MSG_NOSIGNAL);
	}
}

/* Whether a child must make the check. A daemon without root serves only its own user, so the kernel already checks
 * each thing that it opens. */
static bool has_more_rights_than_caller(const struct trial_spec *spec)
{
	return !spec->is_caller_root && geteuid() == 0;
}

bool access_would_outlast_setuid(const struct trial_spec *spec)
{
	return has_more_rights_than_caller(spec) && io_read_number(AT_FDCWD, "/proc/sys/fs/suid_dumpable", 0) == 1;
}

int access_new(const struct trial_spec *spec, struct access **ret)
{
	struct access access = { .socket = -1, .pidfd = -1 };
	if (has_more_rights_than_caller(spec)) {
		int sockets[2];
		if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) < 0)
			return negative_errno();
		_cleanup_close_ int ours = sockets[0], theirs = sockets[1];
		pid_t pid = fork();
		if (pid < 0)
			return negative_errno();
		if (pid == 0)
			answer_questions(spec, theirs);
		access.pidfd = pidfd_of(pid);
		if (access.pidfd < 0)
			return negative_errno();
		access.socket = take_fd(&ours);
	}
	*ret = xcopy(&access, sizeof(access));
	return 0;
}

void access_free(struct access *access)
{
	if (!access)
		return;
	if (access->pidfd >= 0)
		spawn_reap(access->pidfd);
	closep(&access->pidfd);
	closep(&access->socket);
	free(access);
}

static int ask_child(struct access *access, int task_fd, struct answer *ret)
{
	access->question++;
	if (io_send_fds(access->socket, &access->question, sizeof(access->question), &task_fd, 1, MSG_DONTWAIT) < 0)
		return -ETIMEDOUT;
	struct pollfd wait = { access->socket, POLLIN, 0 };
	if (TEMP_FAILURE_RETRY(poll(&wait, 1, MAX_ACCESS_WAIT_NS / NS_PER_MS)) <= 0)
		return -ETIMEDOUT;
	if (recv(access->socket, ret, sizeof(*ret), 0) != sizeof(*ret))
		return -ETIMEDOUT;
	return ret->question == access->question ? 0 : -ETIMEDOUT;
}

int access_check(struct access *access, int task_fd)
{
	if (access->pidfd < 0)
		return can_read_maps(task_fd) ? 0 : -ESRCH;
	if (access->socket < 0)
		return -ETIMEDOUT;

	struct answer answer;
	int r = ask_child(access, task_fd, &answer);
	if (r < 0) {
		/* The child has the caller's uid, so the caller can stop or kill it. Closing the socket limits that to
		 * one timeout, and makes every later check fail. */
		closep(&access->socket);
		return r;
	}
	if (answer.is_allowed)
		return 0;
	return can_read_maps(task_fd) ? -EACCES : -ESRCH;
}
