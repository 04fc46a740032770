#include "daemon/sampler/targets/mappings.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "common/os/clock.h"
#include "common/os/io.h"

/* Text that is aligned for huge pages can start this far after the segment before it. */
#define HUGE_PAGE_BYTES (2 * MIB)

/* Whether fd can be the file with the mapping's inode. On overlayfs, some kernels give a mapping the inode of the
 * underlying layer's file, which differs from stat()'s. So any file passes there, and the resolver checks it. */
static bool may_have_inode(int fd, const struct stat *status, uint64_t inode)
{
	struct statfs file_system;
	if (status->st_ino == inode)
		return true;
	return fstatfs(fd, &file_system) == 0 && file_system.f_type == OVERLAYFS_SUPER_MAGIC;
}

/* Opens a mapped file for the resolver. Landlock keeps a resolver from opening a file that was mapped before a chroot,
 * so a world-readable file is opened for reading here. Any other stays O_PATH, for the resolver to reopen with the
 * target's rights. */
static int open_with_inode(int dir_fd, const char *path, uint64_t inode)
{
	struct stat status;
	_cleanup_close_ int fd = openat(dir_fd, path, O_PATH | O_CLOEXEC);
	if (fd < 0)
		return negative_errno();
	if (fstat(fd, &status) < 0 || !may_have_inode(fd, &status, inode))
		return -ESTALE;
	if (!S_ISREG(status.st_mode) || !(status.st_mode & S_IROTH))
		return take_fd(&fd);
	char own_path[32];
	snprintf(own_path, sizeof(own_path), "/proc/self/fd/%d", fd);
	int readable_fd = open(own_path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	return readable_fd >= 0 ? readable_fd : take_fd(&fd);
}

static int open_mapped_file(const struct task_handles *handles, uint64_t start, uint64_t end, uint64_t inode)
{
	char path[64];
	snprintf(path, sizeof(path), "map_files/%" PRIx64 "-%" PRIx64, start, end);
	return open_with_inode(handles->dir_fd, path, inode);
}

int mappings_send(struct send_queue *queue, const struct task_handles *handles, const struct mapping_record *record,
		  const char *path)
{
	int fd = -1;
	bool has_no_path = ends_with(path, " (deleted)");
	if (record->inode && handles->dir_fd >= 0 && (has_no_path || send_queue_has_room_for_optional_fds(queue))) {
		fd = open_mapped_file(handles, record->start, record->end, record->inode);
		/* Only root may open map_files, but anyone may open their own program. */
		if (fd == -EPERM)
			fd = open_with_inode(handles->dir_fd, "exe", record->inode);
	}
	return send_queue_add(queue, RECORD_MAPPING, record, sizeof(*record), cursor_of(path, strlen(path) + 1), &fd,
			      fd >= 0);
}

static int send_line(struct send_queue *queue, const struct task_handles *handles, uint64_t process,
		     const struct proc_mapping *mapping)
{
	struct mapping_record record = {
		.process = process,
		.is_shared = mapping->is_shared,
		.is_writable = mapping->is_writable,
		.is_executable = mapping->is_executable,
		.start = mapping->start,
		.end = mapping->end,
		.file_offset = mapping->file_offset,
		.inode = mapping->inode,
		.time_ns = now_ns(),
	};
	_cleanup_free_ char *path = cursor_dup(mapping->path);
	/* The maps file escapes a newline in a path as \012. */
	for (char *escape = path; (escape = strstr(escape, "\\012"));) {
		*escape++ = '\n';
		memmove(escape, escape + 3, strlen(escape + 3) + 1);
	}
	return mappings_send(queue, handles, &record, path);
}

int mappings_send_all(struct send_queue *queue, const struct task_handles *handles, uint64_t process,
		      bool *ret_has_python)
{
	_cleanup_vec_ byte_vec text = { 0 };
	if (handles->maps_fd < 0 || lseek(handles->maps_fd, 0, SEEK_SET) < 0)
		return -ESRCH;
	if (io_read_all(handles->maps_fd, MAX_PROC_FILE_BYTES, &text) < 0 || text.count == 0)
		return -ESRCH;

	if (ret_has_python)
		*ret_has_python = memmem(text.items, text.count, "python", strlen("python")) != NULL;
	struct cursor input = cursor_of(text.items, text.count), line;
	struct proc_mapping previous = { 0 }, mapping;
	for (; cursor_field(&input, '\n', &line) && proc_parse_mapping(line, &mapping) == 0; previous = mapping) {
		if (!mapping.is_executable || mapping.end > INT64_MAX)
			continue;
		/* A program that copies its code to huge pages leaves an executable mapping that is not its file's,
		 * right after the file's first mapping. Send that neighbour too, so that the resolver can find the
		 * file. */
		bool is_near = mapping.start - previous.end <= (mapping.inode ? 0 : HUGE_PAGE_BYTES);
		if (!previous.is_executable && previous.inode && previous.inode != mapping.inode && is_near)
			send_line(queue, handles, process, &previous);
		int r = send_line(queue, handles, process, &mapping);
		if (r < 0)
			return r;
	}
	return 0;
}
