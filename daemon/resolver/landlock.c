#include "daemon/resolver/landlock.h"

#include <fcntl.h>
#include <linux/landlock.h>
#include <sys/syscall.h>

#include "common/base.h"

/* A sandbox such as bubblewrap mounts the machine's programs into its own root, and once a short process is gone they
 * can only be found here. /usr/lib holds the debug files too. Not all of /usr: /usr/local/var can hold the profiles. */
static const char *const system_paths[] = {
	"/bin",  "/lib",           "/lib64", "/sbin", "/usr/bin", "/usr/lib", "/usr/lib64", "/usr/libexec", "/usr/sbin",
#ifdef WITH_SANITIZERS /* the sanitizers read these to write a report */
	"/proc", "/proc/self/exe",
#endif
};

static int allow_beneath(int ruleset_fd, int fd)
{
	struct landlock_path_beneath_attr rule = { .allowed_access = LANDLOCK_ACCESS_FS_READ_FILE, .parent_fd = fd };
	return syscall(__NR_landlock_add_rule, ruleset_fd, LANDLOCK_RULE_PATH_BENEATH, &rule, 0) < 0 ? negative_errno()
												     : 0;
}

static int allow_target(int ruleset_fd, int root_fd)
{
	for (size_t i = 0; i < ARRAY_SIZE(system_paths); i++) {
		_cleanup_close_ int fd = open(system_paths[i], O_PATH | O_CLOEXEC);
		int r = fd < 0 ? 0 : allow_beneath(ruleset_fd, fd);
		if (r < 0)
			return r;
	}
	return allow_beneath(ruleset_fd, root_fd);
}

int landlock_confine(int root_fd)
{
	/* Only reads need handling, since seccomp refuses every other access. Landlock does not restrict O_PATH, so
	 * target_file.c can still walk paths. */
	struct landlock_ruleset_attr handled = { .handled_access_fs =
							 LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR };
	_cleanup_close_ int ruleset_fd = (int)syscall(__NR_landlock_create_ruleset, &handled, sizeof(handled), 0);
	/* These errors mean that Landlock is not built in, not enabled at boot, or blocked by a container's seccomp
	 * filter. The rest of the sandbox still applies. */
	if (ruleset_fd < 0)
		return errno == ENOSYS || errno == EOPNOTSUPP || errno == EPERM ? 0 : negative_errno();
	int r = allow_target(ruleset_fd, root_fd);
	if (r < 0)
		return r;
	return syscall(__NR_landlock_restrict_self, ruleset_fd, 0) < 0 ? negative_errno() : 0;
}
