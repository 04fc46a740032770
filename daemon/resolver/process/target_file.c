#include "daemon/resolver/process/target_file.h"

#include <fcntl.h>
#include <limits.h>

#include "common/bounds.h"

/* openat2() would do this walk in one call, but seccomp cannot see its flags, and so could not forbid writing. */
struct walk {
	int root_fd;
	int fds[MAX_PATH_DEPTH]; /* the components below the root, so that ".." cannot climb above it */
	size_t depth, links;
	char *rest;
};

static void climb_to(struct walk *walk, size_t depth)
{
	while (walk->depth > depth)
		close(walk->fds[--walk->depth]);
}

static void walk_clear(struct walk *walk)
{
	climb_to(walk, 0);
	free(walk->rest);
}

/* Takes the first component off the rest of the path, and enters it. */
static int step(struct walk *walk, bool follow_last)
{
	size_t length = strcspn(walk->rest, "/");
	_cleanup_free_ char *name = xstrndup(walk->rest, length);
	const char *after = walk->rest + length + strspn(walk->rest + length, "/");
	memmove(walk->rest, after, strlen(after) + 1);
	if (streq(name, "..") && walk->depth > 0)
		climb_to(walk, walk->depth - 1);
	if (!name[0] || streq(name, ".") || streq(name, ".."))
		return 0;

	_cleanup_close_ int fd =
		openat(walk->depth ? walk->fds[walk->depth - 1] : walk->root_fd, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	if (fd < 0)
		return negative_errno();
	char link[PATH_MAX];
	ssize_t link_length = walk->rest[0] || follow_last ? readlinkat(fd, "", link, sizeof(link) - 1) : -1;
	if (link_length <= 0) {
		if (walk->depth == MAX_PATH_DEPTH)
			return -ENAMETOOLONG;
		walk->fds[walk->depth++] = take_fd(&fd);
		return 0;
	}

	if (++walk->links > MAX_SYMLINKS)
		return -ELOOP;
	if (link[0] == '/')
		climb_to(walk, 0);
	_cleanup_free_ char *old_rest = walk->rest;
	walk->rest = xasprintf("%.*s/%s", (int)link_length, link, old_rest);
	return 0;
}

int target_file_find(int root_fd, const char *path, bool follow_last)
{
	if (root_fd < 0 || strnlen(path, PATH_MAX) == PATH_MAX)
		return -ENOENT;
	_cleanup_(walk_clear) struct walk walk = { .root_fd = root_fd, .rest = xstrdup(path) };
	while (walk.rest[0]) {
		int r = step(&walk, follow_last);
		if (r < 0)
			return r;
	}
	return walk.depth > 0 ? walk.fds[--walk.depth] : -EISDIR;
}

int target_file_reopen(int path_fd, struct stat *ret_status)
{
	if (fstat(path_fd, ret_status) < 0)
		return negative_errno();
	if (!S_ISREG(ret_status->st_mode))
		return -EINVAL;
	/* The sampler opens some files itself, since Landlock would refuse those that lie outside the root. */
	if (!(fcntl(path_fd, F_GETFL) & O_PATH)) {
		int copy = fcntl(path_fd, F_DUPFD_CLOEXEC, 0);
		return copy < 0 ? negative_errno() : copy;
	}
	char path[32];
	snprintf(path, sizeof(path), "/proc/self/fd/%d", path_fd);
	int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	return fd < 0 ? negative_errno() : fd;
}

int target_file_open(int root_fd, const char *path, struct stat *ret_status)
{
	_cleanup_close_ int path_fd = target_file_find(root_fd, path, true);
	return path_fd < 0 ? path_fd : target_file_reopen(path_fd, ret_status);
}
