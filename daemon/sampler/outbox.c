#include "daemon/sampler/outbox.h"

#include <sys/socket.h>

#include "common/os/io.h"

/* Descriptors that cannot be had in another way are queued beyond MAX_QUEUED_FDS, up to this. It leaves room for all
 * the processes that a trial may start with. */
#define MAX_QUEUED_NEEDED_FDS (4 * DEFAULT_PROCESSES + MAX_QUEUED_FDS)

struct queued_fd {
	uint64_t position; /* of its record in the stream */
	int fd;
};

struct outbox {
	byte_vec bytes;
	size_t sent;       /* of those bytes */
	uint64_t position; /* of the first unsent byte in the stream */
	VEC(struct queued_fd) fds;
	size_t max_sample_bytes;
};

struct outbox *outbox_new(size_t max_sample_bytes)
{
	struct outbox *outbox = xcalloc(1, sizeof(*outbox));
	outbox->max_sample_bytes = max_sample_bytes;
	return outbox;
}

void outbox_free(struct outbox *outbox)
{
	if (!outbox)
		return;
	vec_foreach(queued, &outbox->fds)
		close(queued->fd);
	vec_free(&outbox->fds);
	vec_free(&outbox->bytes);
	free(outbox);
}

size_t outbox_queued_bytes(const struct outbox *outbox)
{
	return outbox->bytes.count - outbox->sent;
}

bool outbox_has_room_for_optional_fds(const struct outbox *outbox)
{
	return outbox->fds.count < MAX_QUEUED_FDS;
}

static bool has_room_for(const struct outbox *outbox, enum record_type type, size_t fd_count)
{
	if (type == RECORD_CHECKPOINT)
		return true;
	if (type == RECORD_SAMPLE)
		return outbox_queued_bytes(outbox) < outbox->max_sample_bytes;
	if (fd_count > 0 && outbox->fds.count >= MAX_QUEUED_NEEDED_FDS)
		return false;
	return outbox_queued_bytes(outbox) < outbox->max_sample_bytes + MAX_QUEUED_RECORD_BYTES;
}

int outbox_add(struct outbox *outbox, enum record_type type, const void *record, size_t size, struct cursor tail,
	       const int *fds, size_t fd_count)
{
	bool has_room = has_room_for(outbox, type, fd_count);
	for (size_t i = 0; i < fd_count; i++) {
		if (has_room)
			vec_add(&outbox->fds, { outbox->position + outbox_queued_bytes(outbox), fds[i] });
		else
			close(fds[i]);
	}
	if (!has_room)
		return -ENOBUFS;

	static const uint8_t padding[8];
	struct record_header header = { (uint32_t)ALIGN_UP(size + tail.left, 8), type, (uint16_t)fd_count };
	vec_append(&outbox->bytes, &header, sizeof(header));
	vec_append(&outbox->bytes, record, size);
	vec_append(&outbox->bytes, tail.at, tail.left);
	vec_append(&outbox->bytes, padding, header.size - size - tail.left);
	return 0;
}

void outbox_warn(struct outbox *outbox, const char *code, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	_cleanup_free_ char *message = xvasprintf(format, arguments);
	va_end(arguments);

	struct warning_record record = { 0 };
	copy_text(record.code, sizeof(record.code), code);
	outbox_add(outbox, RECORD_WARNING, &record, sizeof(record), cursor_of(message, strlen(message) + 1), NULL, 0);
}

static ssize_t send_some(struct outbox *outbox, int socket)
{
	int fds[IO_MAX_FDS];
	size_t fd_count = MIN(outbox->fds.count, IO_MAX_FDS), size = outbox_queued_bytes(outbox);
	for (size_t i = 0; i < fd_count; i++)
		fds[i] = outbox->fds.items[i].fd;
	/* A record must not overtake its descriptors. */
	if (fd_count < outbox->fds.count)
		size = outbox->fds.items[fd_count].position - outbox->position;

	ssize_t sent = io_send_fds(socket, outbox->bytes.items + outbox->sent, size, fds, fd_count, MSG_DONTWAIT);
	if (sent <= 0)
		return sent == -EAGAIN || sent == -ETOOMANYREFS ? 0 : sent;
	for (size_t i = 0; i < fd_count; i++)
		close(fds[i]);
	vec_remove(&outbox->fds, 0, fd_count);
	outbox->sent += (size_t)sent;
	outbox->position += (size_t)sent;
	return sent;
}

ssize_t outbox_flush(struct outbox *outbox, int socket)
{
	ssize_t total = 0, sent = 0;
	while (outbox_queued_bytes(outbox) > 0 && (sent = send_some(outbox, socket)) > 0)
		total += sent;
	if (outbox->sent >= outbox_queued_bytes(outbox)) {
		vec_remove(&outbox->bytes, 0, outbox->sent);
		outbox->sent = 0;
	}
	return sent < 0 ? sent : total;
}
