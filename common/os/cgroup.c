#include "common/os/cgroup.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include "common/base.h"

int cgroup_version(int fd)
{
	struct statfs file_system;
	if (fstatfs(fd, &file_system) < 0)
		return 0;
	if (file_system.f_type == CGROUP2_SUPER_MAGIC)
		return 2;
	return file_system.f_type == CGROUP_SUPER_MAGIC;
}

int cgroup_open_hierarchy(void)
{
	static const char *const mounts[] = { CGROUP_MOUNT, CGROUP_MOUNT "/unified" };
	for (size_t i = 0; i < ARRAY_SIZE(mounts); i++) {
		_cleanup_close_ int fd = open(mounts[i], O_RDONLY | O_DIRECTORY | O_CLOEXEC);
		if (fd >= 0 && cgroup_version(fd) == 2)
			return take_fd(&fd);
	}
	return -ENOENT;
}
