/* The queue of records and descriptors on their way to one resolver. It never blocks, so a slow or stuck resolver
 * cannot keep the sampler from draining the rings. Past its bounds it refuses records instead. */
#pragma once

#include "daemon/messages.h"

struct send_queue;

struct send_queue *send_queue_new(size_t max_sample_bytes);
void send_queue_free(struct send_queue *queue);

/* Queues a record and what follows it, and takes over the descriptors. Returns -ENOBUFS if the resolver is too far
 * behind: samples are refused long before other records, and a request for a profile or a boundary never is. */
int send_queue_add(struct send_queue *queue, enum record_type type, const void *record, size_t size, struct cursor tail,
		   const int *fds, size_t fd_count);

#define send_queue_add_record(queue, type, record) \
	send_queue_add(queue, type, record, sizeof(*(record)), cursor_of(NULL, 0), NULL, 0)

void send_queue_warn(struct send_queue *queue, const char *code, const char *format, ...) _printf_(3);
void send_queue_withdraw(struct send_queue *queue, const char *code);

/* Whether to queue a descriptor that only saves the resolver some work. */
bool send_queue_has_room_for_optional_fds(const struct send_queue *queue);

size_t send_queue_queued_bytes(const struct send_queue *queue);

/* Sends what the socket takes. Returns the number of bytes sent, or a negative errno. */
ssize_t send_queue_flush(struct send_queue *queue, int socket);
