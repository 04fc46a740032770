/* The requests that wait to be sent, oldest first, in a bounded number of bytes. When it is full the oldest are
 * dropped, since after an outage the present matters most. A request that is larger than the bound may wait alone. */
#pragma once

#include "client/export/export.h"

struct request_queue {
	uint64_t max_bytes;
	uint64_t bytes;
	export_request_vec requests;
};

/* Both take over the request, and return how many samples were dropped to stay within the bound. A request that is put
 * back becomes the oldest, so it may be dropped itself. */
uint64_t request_queue_add(struct request_queue *queue, struct export_request request);
uint64_t request_queue_put_back(struct request_queue *queue, struct export_request request);

/* Hands over the oldest request. There must be one. */
struct export_request request_queue_take(struct request_queue *queue);

/* Drops all, and returns how many samples that was. */
uint64_t request_queue_clear(struct request_queue *queue);
