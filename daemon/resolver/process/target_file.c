#include "daemon/resolver/process/target_file.h"

#include <fcntl.h>
#include <limits.h>

#include "common/bounds.h"

/* The state of resolving a path one component at a time. openat2() with RESOLVE_IN_ROOT would do that in one call, but
 * the sandbox must forbid it: its flags lie in a struct that seccomp cannot read, so it could also open for writing. */
struct walk {
	int root_fd;
	int fds[MAX_PATH_DEPTH]; /* one for each component entered; ".." pops one, and so cannot leave the root */
	size_t depth, links;
	char *rest; /* the part of the path that is still to be resolved */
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

/* Takes the first component off walk->rest and enters it. For a symlink, it puts the link's text there instead. */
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
	ssize_t link_length = -1;
	if (walk->rest[0] || follow_last)
		link_length = readlinkat(fd, "", link, sizeof(link) - 1);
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
	if (walk.depth == 0)
		return -EISDIR;
	return walk.fds[--walk.depth];
}

int target_file_reopen(int path_fd, struct stat *ret_status)
{
	if (fstat(path_fd, ret_status) < 0)
		return negative_errno();
	if (!S_ISREG(ret_status->st_mode))
		return -EINVAL;
	/* The sampler sends some files already open for reading, because Landlock would not let the resolver reopen a
	 * file that lies outside the target's root. */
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
