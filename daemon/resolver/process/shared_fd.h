/* A reference-counted file descriptor, which is closed when its last owner lets go. Processes and images share the
 * descriptor of a root directory in this way. NULL stands for no descriptor. */
#pragma once

struct shared_fd {
	int fd;
	unsigned references;
};

/* Takes ownership of `fd`. */
struct shared_fd *shared_fd_new(int fd);
struct shared_fd *shared_fd_ref(struct shared_fd *shared);
void shared_fd_unref(struct shared_fd *shared);

static inline int shared_fd_get(const struct shared_fd *shared)
{
	return shared ? shared->fd : -1;
}
