#include "daemon/resolver/process/mapped_file.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/vfs.h>

#include "common/os/clock.h"
#include "common/os/io.h"
#include "daemon/resolver/process/target_file.h"

void mapped_files_init(struct mapped_files *files)
{
	*files = (struct mapped_files){ .own_root_fd = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC),
					.own_maps_fd = open("/proc/self/maps", O_RDONLY | O_CLOEXEC) };
}

void mapped_files_trim(struct mapped_files *files)
{
	vec_foreach(file, &files->recent)
		close(file->fd);
	vec_free(&files->recent);
}

void mapped_files_clear(struct mapped_files *files)
{
	mapped_files_trim(files);
	closep(&files->own_root_fd);
	closep(&files->own_maps_fd);
	map_clear(&files->layer_inodes);
}

static bool is_on_overlay(int fd)
{
	struct statfs file_system;
	return fstatfs(fd, &file_system) == 0 && file_system.f_type == OVERLAYFS_SUPER_MAGIC;
}

static uint64_t inode_at(int maps_fd, uint64_t address)
{
	_cleanup_vec_ byte_vec text = { 0 };
	if (lseek(maps_fd, 0, SEEK_SET) < 0 || io_read_all(maps_fd, MAX_PROC_FILE_BYTES, &text) < 0)
		return 0;
	struct cursor input = cursor_of(text.items, text.count), line;
	for (struct proc_mapping found; cursor_field(&input, '\n', &line);)
		if (proc_parse_mapping(line, &found) == 0 && found.start <= address && address < found.end)
			return found.inode;
	return 0;
}

/* The inode number that a mapping of an overlayfs file shows. Before Linux 6.8 that is the inode in the underlying
 * layer, which differs from stat()'s once the file has been copied up, or with the xino mount option. To learn it, the
 * resolver maps the file and looks in its own /proc/self/maps. */
static uint64_t layer_inode(struct mapped_files *files, int fd, const struct stat *status)
{
	uint64_t file = hash_pair(status->st_dev, status->st_ino), version = timespec_ns(status->st_ctim);
	uint64_t inode = map_get(&files->layer_inodes, file, version);
	if (inode)
		return inode;
	void *page = mmap(NULL, 1, PROT_READ, MAP_PRIVATE, fd, 0);
	if (page == MAP_FAILED)
		return 0;
	inode = inode_at(files->own_maps_fd, (uintptr_t)page);
	munmap(page, 1);
	map_put(&files->layer_inodes, file, version, inode);
	return inode;
}

static bool has_inode(struct mapped_files *files, int fd, const struct stat *status, uint64_t inode)
{
	return status->st_ino == inode || (is_on_overlay(fd) && layer_inode(files, fd, status) == inode);
}

static bool is_older_than_mapping(const struct stat *status, const struct mapping_record *record)
{
	return clock_to_monotonic(CLOCK_REALTIME, timespec_ns(status->st_ctim)) <= record->time_ns;
}

/* Whether a descriptor refers to a path. Only the end is compared, since a perf record's path starts at the target's
 * root, and the descriptor's at the daemon's. */
static bool has_path(int fd, const char *path)
{
	char link[32], found[PATH_MAX] = "";
	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	return readlinkat(AT_FDCWD, link, found, sizeof(found) - 1) > 0 && ends_with(found, path);
}

/* path_fd is what the process had mapped when the sampler opened it, a little after the record was written, so it may
 * be a later file and must be verified. */
static int open_by_descriptor(struct mapped_files *files, const struct mapping_record *record, const char *path,
			      int path_fd, struct stat *ret_status)
{
	_cleanup_close_ int fd = target_file_reopen(path_fd, ret_status);
	if (fd < 0 || record->inode == 0 || has_inode(files, fd, ret_status, record->inode))
		return take_fd(&fd);
	/* Some kernels from 6.8 on give the layer's inode in perf records and nowhere else. An unchanged file that the
	 * process still maps under the same path is then the best evidence that there is. */
	if (is_on_overlay(fd) && has_path(fd, path) && is_older_than_mapping(ret_status, record))
		return take_fd(&fd);
	return -ESTALE;
}

/* As target_file_open(), which takes several calls for each part of a path. The kernel's own walk could leave the root
 * through a link, but it only serves to recognise a file that is open already. */
static int open_or_reuse(struct mapped_files *files, int root_fd, const char *path, struct stat *ret_status)
{
	if (files->recent.count > 0 && fstatat(root_fd, path + strspn(path, "/"), ret_status, AT_SYMLINK_NOFOLLOW) == 0)
		vec_foreach(file, &files->recent)
			if (file->device == ret_status->st_dev && file->inode == ret_status->st_ino)
				return target_file_reopen(file->fd, ret_status);
	int fd = target_file_open(root_fd, path, ret_status);
	int copy = fd < 0 ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, 0);
	if (copy < 0)
		return fd;
	if (files->recent.count == MAX_RECENT_FILES) {
		close(files->recent.items[0].fd);
		vec_remove(&files->recent, 0, 1);
	}
	vec_add(&files->recent, { ret_status->st_dev, ret_status->st_ino, copy });
	return fd;
}

/* The file now at the path is accepted only if it has the mapped inode number and has not changed since it was mapped.
 * The number alone could have been reused. */
static int open_by_path(struct mapped_files *files, const struct mapping_record *record, const char *path, int root_fd,
			struct stat *ret_status)
{
	_cleanup_close_ int fd = open_or_reuse(files, root_fd, path, ret_status);
	if (fd < 0)
		return fd;
	if (!is_older_than_mapping(ret_status, record))
		return -ESTALE;
	if (!has_inode(files, fd, ret_status, record->inode))
		return -ESTALE;
	return take_fd(&fd);
}

int mapped_file_open(struct mapped_files *files, const struct mapping_record *record, const char *path, int path_fd,
		     int root_fd, struct stat *ret_status)
{
	int given = -ESTALE;
	if (path_fd >= 0)
		given = open_by_descriptor(files, record, path, path_fd, ret_status);
	if (given >= 0)
		return given;
	int inside = open_by_path(files, record, path, root_fd, ret_status);
	if (inside >= 0)
		return inside;
	/* /proc spells the paths of a process in a chroot as they are seen from outside it. */
	int outside = open_by_path(files, record, path, files->own_root_fd, ret_status);
	if (outside >= 0)
		return outside;

	if (inside == -ENOENT && outside == -EACCES)
		return -EXDEV;
	return given == -ESTALE ? inside : given;
}
