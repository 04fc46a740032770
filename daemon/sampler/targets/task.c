#include "daemon/sampler/targets/task.h"

#include <fcntl.h>
#include <linux/nsfs.h>
#include <sys/ioctl.h>

#include "common/os/io.h"
#include "daemon/sampler/targets/proxy_client.h"

/* Whether the task lives in the caller's pid namespace or one below it. */
static bool is_visible(const struct trial_spec *spec, int dir_fd, const struct proc_status *status)
{
	_cleanup_close_ int namespace_fd = openat(dir_fd, "ns/pid", O_RDONLY | O_CLOEXEC);
	for (unsigned level = status->level_count - 1; level > spec->caller_pid_level && namespace_fd >= 0; level--) {
		_cleanup_close_ int child_fd = namespace_fd;
		namespace_fd = ioctl(child_fd, NS_GET_PARENT);
	}
	char path[32];
	snprintf(path, sizeof(path), "/proc/self/fd/%d", SAMPLER_FD_CALLER_PID_NAMESPACE);
	return proc_is_same(namespace_fd, AT_FDCWD, path);
}

static pid_t id_for_caller(const struct trial_spec *spec, pid_t id)
{
	struct proc_status status;
	_cleanup_close_ int dir_fd = proc_open(id);
	if (dir_fd < 0 || proc_read_status(dir_fd, &status, NULL) < 0 || status.level_count <= spec->caller_pid_level)
		return 0;
	return is_visible(spec, dir_fd, &status) ? status.tids[spec->caller_pid_level] : 0;
}

pid_t task_from_caller(const struct trial_spec *spec, pid_t id)
{
	if (spec->caller_pid_level == 0)
		return id;

	_cleanup_vec_ int_vec visible = { 0 }, tids = { 0 };
	_cleanup_(closedirp) DIR *processes = io_open_directory(AT_FDCWD, "/proc");
	for (pid_t pid; processes && (pid = io_next_number(processes)) > 0;) {
		pid_t seen = id_for_caller(spec, pid);
		if (seen == id)
			return pid;
		if (seen > 0)
			vec_add(&visible, pid);
	}
	vec_foreach(pid, &visible)
		task_list_threads(*pid, &tids);
	vec_foreach(tid, &tids)
		if (id_for_caller(spec, *tid) == id)
			return *tid;
	return -ESRCH;
}

bool task_has_thread(int dir_fd, pid_t tid)
{
	char path[32];
	snprintf(path, sizeof(path), "task/%d", tid);
	return faccessat(dir_fd, path, F_OK, 0) == 0;
}

static int open_if_live(pid_t pid, pid_t tid, struct task_handles *ret)
{
	_cleanup_close_ int dir_fd = proc_open(tid);
	if (dir_fd < 0)
		return dir_fd;
	/* The thread must belong to `pid` and be alive. One that has exited still has a directory, but its root link is
	 * gone. */
	char target[1];
	if (!task_has_thread(dir_fd, pid) || readlinkat(dir_fd, "root", target, sizeof(target)) < 0)
		return -ESRCH;
	*ret = TASK_HANDLES_CLOSED;
	ret->tid = tid;
	ret->dir_fd = take_fd(&dir_fd);
	return 0;
}

int task_open_directory(pid_t pid, struct task_handles *ret)
{
	int r = open_if_live(pid, pid, ret);
	if (r != -ESRCH)
		return r;
	_cleanup_vec_ int_vec tids = { 0 };
	task_list_threads(pid, &tids);
	vec_foreach(tid, &tids)
		if (*tid != pid && open_if_live(pid, *tid, ret) == 0)
			return 0;
	return -ESRCH;
}

void task_open_entries(struct task_handles *handles, bool with_memory)
{
	handles->maps_fd = openat(handles->dir_fd, "maps", O_RDONLY | O_CLOEXEC);
	handles->fds[PROCESS_FD_ROOT] = openat(handles->dir_fd, "root", O_PATH | O_DIRECTORY | O_CLOEXEC);
	/* Holding the mount namespace keeps a container's mounts under its root after its last process has exited. */
	handles->fds[PROCESS_FD_MOUNTS] = openat(handles->dir_fd, "ns/mnt", O_PATH | O_CLOEXEC);
	int memory_fd = with_memory ? proxy_client_open_memory(handles->dir_fd) : -1;
	handles->fds[PROCESS_FD_MEMORY] = MAX(memory_fd, -1);
}

size_t task_read_memory(const struct task_handles *handles, uint64_t address, void *buffer, size_t size)
{
	ssize_t got = proxy_client_read_memory(handles->tid, address, buffer, size);
	return got > 0 ? (size_t)got : 0;
}

void task_close(struct task_handles *handles)
{
	closep(&handles->dir_fd);
	closep(&handles->maps_fd);
	for (int i = 0; i < PROCESS_FD_COUNT; i++)
		closep(&handles->fds[i]);
}

void task_list_threads(pid_t pid, int_vec *tids)
{
	char path[32];
	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	_cleanup_(closedirp) DIR *threads = io_open_directory(AT_FDCWD, path);
	for (pid_t tid; threads && (tid = io_next_number(threads)) > 0;)
		vec_add(tids, tid);
}

void task_list_children(pid_t pid, int_vec *pids)
{
	_cleanup_vec_ int_vec tids = { 0 };
	task_list_threads(pid, &tids);
	vec_foreach(tid, &tids) {
		char path[64];
		snprintf(path, sizeof(path), "/proc/%d/task/%d/children", pid, *tid);
		_cleanup_vec_ byte_vec text = { 0 };
		if (io_read_file(AT_FDCWD, path, MAX_PROC_FILE_BYTES, &text) < 0)
			continue;
		struct cursor input = cursor_of(text.items, text.count);
		for (uint64_t child; cursor_decimal(&input, &child) == 0; cursor_skip_blanks(&input))
			vec_add(pids, (pid_t)child);
	}
}

int64_t task_clock_offset_ns(int dir_fd)
{
	char text[128] = "";
	io_read_text(dir_fd, "timens_offsets", text, sizeof(text));
	return proc_parse_clock_offset_ns(cursor_of_text(text));
}
