#include "daemon/service/trials/syncer.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>

#include "common/os/io.h"
#include "daemon/head_start.h"

struct syncer {
	void (*sync)(void *context, uint64_t id);
	void *context;
	int read_fd, write_fd;
	pthread_t thread;
};

static void *run(void *argument)
{
	const struct syncer *syncer = argument;
	for (uint64_t id; io_read_exact(syncer->read_fd, &id, sizeof(id)) == 0;) {
		/* Another id, or the end of the pipe, cuts this short. */
		poll(&(struct pollfd){ syncer->read_fd, POLLIN, 0 }, 1, CLIENT_HEAD_START_MS);
		syncer->sync(syncer->context, id);
	}
	return NULL;
}

int syncer_new(void (*sync)(void *context, uint64_t id), void *context, struct syncer **ret)
{
	int ends[2];
	if (pipe2(ends, O_CLOEXEC) < 0)
		return negative_errno();
	_cleanup_close_ int read_fd = ends[0], write_fd = ends[1];
	io_set_nonblocking(write_fd);

	_cleanup_free_ struct syncer *syncer = xcalloc(1, sizeof(*syncer));
	*syncer = (struct syncer){ sync, context, read_fd, write_fd };
	int error = pthread_create(&syncer->thread, NULL, run, syncer);
	if (error != 0)
		return -error;
	take_fd(&read_fd);
	take_fd(&write_fd);
	*ret = take_ptr(syncer);
	return 0;
}

void syncer_add(struct syncer *syncer, uint64_t id)
{
	io_write_all(syncer->write_fd, &id, sizeof(id));
}

void syncer_free(struct syncer *syncer)
{
	if (!syncer)
		return;
	close(syncer->write_fd);
	pthread_join(syncer->thread, NULL);
	close(syncer->read_fd);
	free(syncer);
}
