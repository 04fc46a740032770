/* The records on their way to the resolver. Nothing here ever waits for it. */
#pragma once

#include "daemon/messages.h"

struct outbox;

struct outbox *outbox_new(size_t max_sample_bytes);
void outbox_free(struct outbox *outbox);

/* Queues a record and what follows it, and takes over the descriptors. Returns -ENOBUFS if the resolver is too far
 * behind: samples are refused long before other records, and a request for a profile never is. */
int outbox_add(struct outbox *outbox, enum record_type type, const void *record, size_t size, struct cursor tail,
	       const int *fds, size_t fd_count);

#define outbox_add_plain(outbox, type, record) \
	outbox_add(outbox, type, record, sizeof(*(record)), cursor_of(NULL, 0), NULL, 0)

void outbox_warn(struct outbox *outbox, const char *code, const char *format, ...) _printf_(3);

/* Whether to queue a descriptor that only saves the resolver some work. */
bool outbox_has_room_for_optional_fds(const struct outbox *outbox);

size_t outbox_queued_bytes(const struct outbox *outbox);

/* Sends what the socket takes. Returns the number of bytes sent, or a negative errno. */
ssize_t outbox_flush(struct outbox *outbox, int socket);
