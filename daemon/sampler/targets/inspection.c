#include "daemon/sampler/targets/inspection.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "common/os/clock.h"

static bool is_out_of_descriptors(int open_fd)
{
	_cleanup_close_ int copy = fcntl(open_fd, F_DUPFD_CLOEXEC, 0);
	return copy < 0 && errno == EMFILE;
}

int inspection_complete(struct inspection *inspection, struct access *access, bool with_memory)
{
	struct task_handles *handles = &inspection->handles;
	inspection->time_ns = now_ns();
	task_open_entries(handles, with_memory);
	if (is_out_of_descriptors(handles->dir_fd))
		return -EMFILE;

	struct stat root;
	if (handles->maps_fd < 0 || fstat(handles->fds[PROCESS_FD_ROOT], &root) < 0)
		return -ESRCH;
	inspection->root_device = root.st_dev;
	inspection->root_inode = root.st_ino;
	if (proc_read_status(handles->dir_fd, &inspection->status, &inspection->groups) < 0)
		return -ESRCH;
	return access_check(access, handles->dir_fd);
}

int inspection_renew(struct inspection *inspection, pid_t pid, struct access *access, bool with_memory)
{
	inspection_clear(inspection);
	int r = task_open_directory(pid, &inspection->handles);
	if (r < 0)
		return r == -EMFILE ? r : -ESRCH;
	r = inspection_complete(inspection, access, with_memory);
	if (r < 0)
		inspection_clear(inspection);
	return r;
}

/* A task's directory in /proc belongs to its effective uid, even if the files in it are root's. */
bool inspection_has_other_uid(const struct inspection *inspection)
{
	struct stat task;
	int dir_fd = inspection->handles.dir_fd;
	return dir_fd >= 0 && fstat(dir_fd, &task) == 0 && task.st_uid != inspection->status.uid;
}

void inspection_clear(struct inspection *inspection)
{
	task_close(&inspection->handles);
	vec_free(&inspection->groups);
	*inspection = INSPECTION_EMPTY;
}
