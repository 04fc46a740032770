#include "client/commands/recording/system_wide.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "common/os/cgroup.h"

/* The path is that of the cgroup's directory, or as /proc/PID/cgroup and systemd spell it, from the hierarchy's root.
 */
static int open_cgroup(const char *path, struct failure *failure)
{
	_cleanup_close_ int fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	int version = fd < 0 ? 0 : cgroup_version(fd);
	if (version == 2)
		return take_fd(&fd);
	_cleanup_close_ int hierarchy_fd = cgroup_open_hierarchy();
	if (hierarchy_fd < 0)
		return fail(failure, -ENOENT,
			    "--cgroup needs cgroup v2, and " CGROUP_MOUNT " has none. Use --all, or --pid with --tree");
	if (version == 1)
		return fail(failure, -ENOTSUP,
			    "%s is a cgroup of v1, and --cgroup needs one of v2. A process's is in the line \"0::\" of "
			    "/proc/PID/cgroup",
			    path);

	const char *inside = path + strspn(path, "/");
	_cleanup_close_ int inside_fd =
		openat(hierarchy_fd, inside[0] ? inside : ".", O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (inside_fd < 0 || cgroup_version(inside_fd) != 2)
		return fail(failure, -ENOENT,
			    "there is no cgroup %s. A process's is in the line \"0::\" of /proc/PID/cgroup, and "
			    "\"systemd-cgls\" lists them all",
			    path);
	return take_fd(&inside_fd);
}

int system_wide_from_options(const struct options *options, Hotasm__Start *request, char **ret_command,
			     struct failure *failure)
{
	if (options->is_whole_machine && options->cgroup_path)
		return fail(failure, -EINVAL, "--all and --cgroup do not go together. Leave out one");
	if (options->pids.count > 0 || options->tids.count > 0 || options->include_children)
		return fail(failure, -EINVAL, "%s takes the place of --pid, --tid and --tree. Leave those out",
			    options->is_whole_machine ? "--all" : "--cgroup");
	if (options->is_whole_machine) {
		request->is_whole_machine = true;
		request->command = *ret_command = xstrdup("all processes");
		return 0;
	}

	_cleanup_close_ int fd = open_cgroup(options->cgroup_path, failure);
	if (fd < 0)
		return fd;
	struct stat status;
	if (fstat(fd, &status) < 0)
		return fail(failure, -EIO, "cannot read the cgroup %s: %s", options->cgroup_path, strerror(errno));
	request->cgroup_id = status.st_ino;
	request->command = *ret_command = xasprintf("cgroup %s", options->cgroup_path);
	return 0;
}
