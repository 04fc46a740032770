#include "client/analysis/source/source_roots.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>

#include "common/bounds.h"
#include "common/os/clock.h"
#include "common/os/io.h"

struct source_roots {
	VEC(char *) paths; /* real paths, each with a slash at its end */
};

static void add_root(struct source_roots *roots, const char *directory)
{
	_cleanup_free_ char *path = realpath(directory, NULL);
	if (path)
		vec_add(&roots->paths, xasprintf("%s%s", path, ends_with(path, "/") ? "" : "/"));
}

struct source_roots *source_roots_new(const word_vec *directories)
{
	struct source_roots *roots = xcalloc(1, sizeof(*roots));
	vec_foreach(directory, directories)
		add_root(roots, *directory);
	if (directories->count == 0)
		add_root(roots, ".");
	return roots;
}

void source_roots_free(struct source_roots *roots)
{
	if (!roots)
		return;
	vec_foreach(path, &roots->paths)
		free(*path);
	vec_free(&roots->paths);
	free(roots);
}

const char *source_roots_path(const struct source_roots *roots, size_t index)
{
	return index < roots->paths.count ? roots->paths.items[index] : NULL;
}

size_t source_roots_prefix(const struct source_roots *roots, const char *real_path)
{
	size_t longest = 0;
	vec_foreach(root, &roots->paths)
		if (starts_with(real_path, *root) && !strstr(real_path + strlen(*root) - 1, "/."))
			longest = MAX(longest, strlen(*root));
	return longest;
}

static char *link_to(int fd)
{
	return xasprintf("/proc/self/fd/%d", fd);
}

static char *real_path_of(int fd)
{
	_cleanup_free_ char *link = link_to(fd);
	char real_path[PATH_MAX];
	ssize_t length = readlink(link, real_path, sizeof(real_path));
	return xstrndup(real_path, (size_t)MAX(length, 0));
}

/* The file is checked and then reopened through one O_PATH descriptor, so no symbolic link can be swapped in between,
 * and a device or a pipe is never opened. */
static int open_under_a_root(const struct source_roots *roots, const char *path)
{
	struct stat status;
	_cleanup_close_ int path_fd = open(path, O_PATH | O_CLOEXEC);
	if (path_fd < 0)
		return -ENOENT;
	if (fstat(path_fd, &status) < 0)
		return -ENOENT;
	if (!S_ISREG(status.st_mode) || status.st_size == 0)
		return -ENOENT;

	_cleanup_free_ char *link = link_to(path_fd), *real_path = real_path_of(path_fd);
	if (source_roots_prefix(roots, real_path) == 0)
		return -EXDEV;
	int fd = open(link, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	return fd < 0 ? -ENOENT : fd;
}

int source_roots_open(const struct source_roots *roots, const char *path)
{
	if (path[0] == '/')
		return open_under_a_root(roots, path);
	int error = -ENOENT;
	vec_foreach(root, &roots->paths) {
		_cleanup_free_ char *joined = xasprintf("%s%s", *root, path);
		int fd = open_under_a_root(roots, joined);
		if (fd >= 0)
			return fd;
		if (fd == -EXDEV)
			error = fd;
	}
	return error;
}

int source_roots_find(const struct source_roots *roots, const char *path, char **ret_real_path)
{
	_cleanup_close_ int fd = source_roots_open(roots, path);
	if (fd < 0)
		return fd;
	*ret_real_path = real_path_of(fd);
	return 0;
}

int source_roots_read(const struct source_roots *roots, const char *path, byte_vec *ret, uint64_t *ret_written_unix_ns)
{
	struct stat status;
	_cleanup_close_ int fd = source_roots_open(roots, path);
	if (fd < 0)
		return fd;
	if (fstat(fd, &status) < 0)
		return negative_errno();
	if (ret_written_unix_ns)
		*ret_written_unix_ns = timespec_ns(status.st_mtim);
	return io_read_all(fd, MAX_SOURCE_BYTES, ret);
}
