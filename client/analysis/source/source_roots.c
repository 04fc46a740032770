#include "client/analysis/source/source_roots.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>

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

static bool is_under_a_root(const struct source_roots *roots, const char *real_path)
{
	vec_foreach(root, &roots->paths)
		if (starts_with(real_path, *root) && !strstr(real_path + strlen(*root) - 1, "/."))
			return true;
	return false;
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

	char link[32], real_path[PATH_MAX + 1] = "";
	snprintf(link, sizeof(link), "/proc/self/fd/%d", path_fd);
	if (readlink(link, real_path, PATH_MAX) < 0)
		return -ENOENT;
	if (!is_under_a_root(roots, real_path))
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
