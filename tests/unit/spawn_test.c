#include <fcntl.h>
#include <poll.h>
#include <seccomp.h>
#include <sys/wait.h>

#include "tests/unit/test.h"

#include "common/os/spawn.h"

/* Spawns a shell that fails unless it has the descriptor that it was given, and lacks one that it was not. */
static int spawn_without_close_range(void)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
	if (seccomp_rule_add(filter, SCMP_ACT_ERRNO(EINVAL), SCMP_SYS(close_range), 0) < 0 || seccomp_load(filter) < 0)
		return EXIT_FAILURE;
	int shell_fd = open("/bin/sh", O_PATH | O_CLOEXEC), given_fd = dup2(STDERR_FILENO, 200), pidfd;
	char *argv[] = { "sh", "-c", "test -e /proc/$$/fd/3 && ! test -e /proc/$$/fd/200", NULL };
	if (spawn(shell_fd, argv, &given_fd, 1, &pidfd) < 0)
		return EXIT_FAILURE;
	poll(&(struct pollfd){ pidfd, POLLIN, 0 }, 1, -1);
	return spawn_reap(pidfd);
}

TEST(a_program_starts_with_only_its_descriptors_on_a_kernel_before_5_11)
{
	int status = -1;
	pid_t child = fork();
	if (child == 0)
		_exit(spawn_without_close_range());
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
}
