#include "daemon/sampler/send_queue.h"

#include <sys/socket.h>

#include "common/os/io.h"

/* Optional descriptors stop at MAX_QUEUED_FDS. Those that a resolver cannot open by itself, such as a process's root
 * and memory, may go up to this, which leaves room for all the processes that a trial may start with. */
#define MAX_QUEUED_NEEDED_FDS (4 * DEFAULT_PROCESSES + MAX_QUEUED_FDS)
struct queued_fd {
	uint64_t position; /* of its record in the stream */
	int fd;
};

struct send_queue {
	byte_vec bytes;
	size_t sent;       /* of those bytes */
	uint64_t position; /* of the first unsent byte in the stream */
	VEC(struct queued_fd) fds;
	size_t max_sample_bytes;
};

struct send_queue *send_queue_new(size_t max_sample_bytes)
{
	struct send_queue *queue = xcalloc(1, sizeof(*queue));
	queue->max_sample_bytes = max_sample_bytes;
	return queue;
}

void send_queue_free(struct send_queue *queue)
{
	if (!queue)
		return;
	vec_foreach(queued, &queue->fds)
		close(queued->fd);
	vec_free(&queue->fds);
	vec_free(&queue->bytes);
	free(queue);
}

size_t send_queue_queued_bytes(const struct send_queue *queue)
{
	return queue->bytes.count - queue->sent;
}

bool send_queue_has_room_for_optional_fds(const struct send_queue *queue)
{
	return queue->fds.count < MAX_QUEUED_FDS;
}

static bool has_room_for(const struct send_queue *queue, enum record_type type, size_t fd_count)
{
	if (type == RECORD_CHECKPOINT || type == RECORD_BOUNDARY || type == RECORD_CUT)
		return true;
	if (type == RECORD_SAMPLE || type == RECORD_SHARED_SAMPLE)
		return send_queue_queued_bytes(queue) < queue->max_sample_bytes;
	if (fd_count > 0 && queue->fds.count >= MAX_QUEUED_NEEDED_FDS)
		return false;
	return send_queue_queued_bytes(queue) < queue->max_sample_bytes + MAX_QUEUED_RECORD_BYTES;
}

int send_queue_add(struct send_queue *queue, enum record_type type, const void *record, size_t size, struct cursor tail,
		   const int *fds, size_t fd_count)
{
	bool has_room = has_room_for(queue, type, fd_count);
	for (size_t i = 0; i < fd_count; i++) {
		if (has_room)
			vec_add(&queue->fds, { queue->position + send_queue_queued_bytes(queue), fds[i] });
		else
			close(fds[i]);
	}
	if (!has_room)
		return -ENOBUFS;

	static const uint8_t padding[8];
	struct record_header header = { (uint32_t)ALIGN_UP(size + tail.left, 8), type, (uint16_t)fd_count };
	vec_append(&queue->bytes, &header, sizeof(header));
	vec_append(&queue->bytes, record, size);
	vec_append(&queue->bytes, tail.at, tail.left);
	vec_append(&queue->bytes, padding, header.size - size - tail.left);
	return 0;
}

void send_queue_warn(struct send_queue *queue, const char *code, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	_cleanup_free_ char *message = xvasprintf(format, arguments);
	va_end(arguments);

	struct warning_record record = { 0 };
	copy_text(record.code, sizeof(record.code), code);
	send_queue_add(queue, RECORD_WARNING, &record, sizeof(record), cursor_of(message, strlen(message) + 1), NULL,
		       0);
}

/* A warning without a message withdraws the earlier one. */
void send_queue_withdraw(struct send_queue *queue, const char *code)
{
	send_queue_warn(queue, code, "%s", "");
}

static ssize_t send_some(struct send_queue *queue, int socket)
{
	int fds[IO_MAX_FDS];
	size_t fd_count = MIN(queue->fds.count, IO_MAX_FDS), size = send_queue_queued_bytes(queue);
	for (size_t i = 0; i < fd_count; i++)
		fds[i] = queue->fds.items[i].fd;
	/* If the descriptors do not all fit in this message, stop before the first record whose descriptors are left
	 * out: a record must not arrive before them. */
	if (fd_count < queue->fds.count)
		size = queue->fds.items[fd_count].position - queue->position;

	ssize_t sent = io_send_fds(socket, queue->bytes.items + queue->sent, size, fds, fd_count, MSG_DONTWAIT);
	if (sent <= 0)
		return sent == -EAGAIN || sent == -ETOOMANYREFS ? 0 : sent;
	for (size_t i = 0; i < fd_count; i++)
		close(fds[i]);
	vec_remove(&queue->fds, 0, fd_count);
	queue->sent += (size_t)sent;
	queue->position += (size_t)sent;
	return sent;
}

ssize_t send_queue_flush(struct send_queue *queue, int socket)
{
	ssize_t total = 0, sent = 0;
	while (send_queue_queued_bytes(queue) > 0 && (sent = send_some(queue, socket)) > 0)
		total += sent;
	if (queue->sent >= send_queue_queued_bytes(queue)) {
		vec_remove(&queue->bytes, 0, queue->sent);
		queue->sent = 0;
	}
	return sent < 0 ? sent : total;
}
