#include "daemon/sampler/resolvers/profile_sink.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "common/os/io.h"

void profile_sink_discard(struct profile_sink *sink)
{
	if (sink->file_fd >= 0 && sink->store_fd >= 0)
		unlinkat(sink->store_fd, stored_name(sink->id, STORED_PARTIAL).text, 0);
	closep(&sink->file_fd);
	sink->size = sink->received = sink->checksum = sink->size_received = 0;
	sink->error = 0;
}

static ssize_t read_some(int fd, void *buffer, size_t size)
{
	ssize_t got = read(fd, buffer, size);
	if (got < 0)
		return errno == EAGAIN || errno == EINTR ? 0 : negative_errno();
	return got > 0 ? got : -EPIPE;
}

static int create_file(struct profile_sink *sink)
{
	if (sink->store_fd < 0) {
		sink->file_fd = memfd_create("profile", MFD_CLOEXEC);
		return sink->file_fd < 0 ? negative_errno() : 0;
	}
	/* Leave room for the header, whose checksum is known only at the end. */
	sink->file_fd = openat(sink->store_fd, stored_name(sink->id, STORED_PARTIAL).text,
			       O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);
	if (sink->file_fd < 0 || lseek(sink->file_fd, sizeof(struct profile_header), SEEK_SET) < 0)
		return negative_errno();
	return 0;
}

static int write_header(const struct profile_sink *sink)
{
	struct profile_header header = sink->header;
	header.magic = PROFILE_HEADER_MAGIC;
	header.frame_bytes = sizeof(header) - offsetof(struct profile_header, profile_bytes);
	header.profile_bytes = sink->size;
	header.checksum = sink->checksum;
	if (lseek(sink->file_fd, 0, SEEK_SET) < 0)
		return negative_errno();
	return io_write_all(sink->file_fd, &header, sizeof(header));
}

static int finish(struct profile_sink *sink)
{
	struct stored_name partial = stored_name(sink->id, STORED_PARTIAL), whole = stored_name(sink->id, sink->kind);
	int r = sink->error;
	if (r == 0)
		r = write_header(sink);
	if (r == 0 && renameat(sink->store_fd, partial.text, sink->store_fd, whole.text) < 0)
		r = negative_errno();
	if (r == 0 && sink->kind == STORED_PROFILE)
		sink->stored_bytes = sink->size;
	if (r == 0)
		closep(&sink->file_fd);
	profile_sink_discard(sink);
	return r < 0 ? r : 1;
}

int profile_sink_read(struct profile_sink *sink, int pipe_fd)
{
	while (sink->size_received < sizeof(sink->size)) {
		ssize_t got = read_some(pipe_fd, (uint8_t *)&sink->size + sink->size_received,
					sizeof(sink->size) - sink->size_received);
		if (got <= 0)
			return (int)got;
		sink->size_received += (size_t)got;
	}
	if (sink->size > sink->max_bytes)
		return -EFBIG;
	if (sink->file_fd < 0 && sink->error == 0)
		sink->error = create_file(sink);

	while (sink->received < sink->size) {
		uint8_t buffer[64 * KIB];
		ssize_t got = read_some(pipe_fd, buffer, MIN(sizeof(buffer), sink->size - sink->received));
		if (got <= 0)
			return (int)got;
		sink->received += (size_t)got;
		sink->checksum = profile_header_checksum(sink->checksum, buffer, (size_t)got);
		if (sink->error == 0)
			sink->error = io_write_all(sink->file_fd, buffer, (size_t)got);
	}
	if (sink->store_fd < 0)
		return sink->error < 0 ? sink->error : 1;
	return finish(sink);
}

int profile_sink_take(struct profile_sink *sink)
{
	int fd = take_fd(&sink->file_fd);
	lseek(fd, 0, SEEK_SET);
	profile_sink_discard(sink);
	return fd;
}
