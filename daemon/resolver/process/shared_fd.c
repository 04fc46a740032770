#include "daemon/resolver/process/shared_fd.h"

#include "common/base.h"

struct shared_fd *shared_fd_new(int fd)
{
	return xcopy(&(struct shared_fd){ fd, 1 }, sizeof(struct shared_fd));
}

struct shared_fd *shared_fd_ref(struct shared_fd *shared)
{
	if (shared)
		shared->references++;
	return shared;
}

void shared_fd_unref(struct shared_fd *shared)
{
	if (!shared || --shared->references > 0)
		return;
	closep(&shared->fd);
	free(shared);
}
