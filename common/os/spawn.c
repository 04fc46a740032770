#include "common/os/spawn.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/wait.h>

#include "common/os/pidfd.h"

struct child {
	int program_fd;
	char *const *argv;
	const int *fds;
	size_t fd_count;
	int error;
};

/* Makes every descriptor but the standard streams close at an exec. */
static int mark_close_on_exec(void)
{
	if (close_range(SPAWN_FIRST_FD, ~0U, CLOSE_RANGE_CLOEXEC) == 0)
		return 0;
	/* A kernel before 5.11 lacks that flag. The sampler must start even there, to say that the kernel is too old.
	 * This child shares its parent's heap, so it does without opendir(). */
	_cleanup_close_ int dir_fd = open("/proc/self/fd", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	_Alignas(struct dirent64) char entries[1024];
	ssize_t size;
	while ((size = getdents64(dir_fd, entries, sizeof(entries))) > 0) {
		for (ssize_t offset = 0; offset < size;) {
			const struct dirent64 *entry = (const struct dirent64 *)(entries + offset);
			int fd = (int)strtol(entry->d_name, NULL, 10);
			if (fd >= SPAWN_FIRST_FD)
				fcntl(fd, F_SETFD, FD_CLOEXEC);
			offset += entry->d_reclen;
		}
	}
	return (int)size;
}

static int arrange_fds(const struct child *child)
{
	/* Each descriptor is first copied above the final numbers, so that no dup2() overwrites one that is still
	 * needed. */
	int first_free = SPAWN_FIRST_FD + (int)child->fd_count, moved[SPAWN_MAX_FDS];
	for (size_t i = 0; i < child->fd_count; i++) {
		moved[i] = child->fds[i] < 0 ? -1 : fcntl(child->fds[i], F_DUPFD_CLOEXEC, first_free);
		if (child->fds[i] >= 0 && moved[i] < 0)
			return -1;
	}
	int program_fd = fcntl(child->program_fd, F_DUPFD_CLOEXEC, first_free);
	int null_fd = open("/dev/null", O_RDWR | O_CLOEXEC);
	if (null_fd < 0)
		return -1;
	if (dup2(null_fd, STDIN_FILENO) < 0)
		return -1;
	if (dup2(null_fd, STDOUT_FILENO) < 0)
		return -1;
	if (mark_close_on_exec() < 0)
		return -1;
	for (size_t i = 0; i < child->fd_count; i++)
		if (moved[i] >= 0 && dup2(moved[i], SPAWN_FIRST_FD + (int)i) < 0)
			return -1;
	return program_fd;
}

/* The body of the child. As after vfork(), it shares its parent's memory until it execs, so it must not allocate. */
__attribute__((no_sanitize_address)) static int run_child(void *argument)
{
	struct child *child = argument;
	sigset_t none;
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	setsid();
	int program_fd = arrange_fds(child);
	if (program_fd >= 0)
		execveat(program_fd, "", child->argv, environ, AT_EMPTY_PATH);
	child->error = negative_errno();
	return EXIT_FAILURE;
}

pid_t spawn(int program_fd, char *const argv[], const int *fds, size_t fd_count, int *ret_pidfd)
{
	assert(fd_count <= SPAWN_MAX_FDS);
	struct child child = { program_fd, argv, fds, fd_count, 0 };
	_Alignas(16) uint8_t stack[32768];
	int pidfd = -1;
	pid_t pid =
		clone(run_child, stack + sizeof(stack), CLONE_VM | CLONE_VFORK | CLONE_PIDFD | SIGCHLD, &child, &pidfd);
	if (pid < 0)
		return negative_errno();
	if (child.error < 0) {
		spawn_reap(pidfd);
		close(pidfd);
		return child.error;
	}
	*ret_pidfd = pidfd;
	return pid;
}

int spawn_reap(int pidfd)
{
	siginfo_t info = { 0 };
	pidfd_kill(pidfd, SIGKILL);
	TEMP_FAILURE_RETRY(waitid(WAIT_FOR_PIDFD, (id_t)pidfd, &info, WEXITED));
	return info.si_code == CLD_EXITED ? info.si_status : -info.si_status;
}
