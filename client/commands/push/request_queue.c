#include "client/commands/push/request_queue.h"

static uint64_t bytes_of(const struct export_request *request)
{
	return sizeof(*request) + strlen(request->target) + request->body.count;
}

struct export_request request_queue_take(struct request_queue *queue)
{
	assert(queue->requests.count > 0);
	struct export_request request = queue->requests.items[0];
	vec_remove(&queue->requests, 0, 1);
	queue->bytes -= bytes_of(&request);
	return request;
}

static uint64_t drop_oldest(struct request_queue *queue)
{
	struct export_request request = request_queue_take(queue);
	uint64_t samples = request.samples;
	export_request_clear(&request);
	return samples;
}

static uint64_t insert(struct request_queue *queue, size_t index, struct export_request request)
{
	/* Room that a body does not use would not count towards the bound. */
	if (request.body.count > 0 && request.body.capacity > request.body.count) {
		request.body.items = xreallocarray(request.body.items, request.body.count, 1);
		request.body.capacity = request.body.count;
	}
	vec_insert(&queue->requests, index, request);
	queue->bytes += bytes_of(&request);
	uint64_t dropped = 0;
	while (queue->bytes > queue->max_bytes && queue->requests.count > 1)
		dropped += drop_oldest(queue);
	return dropped;
}

uint64_t request_queue_add(struct request_queue *queue, struct export_request request)
{
	return insert(queue, queue->requests.count, request);
}

uint64_t request_queue_put_back(struct request_queue *queue, struct export_request request)
{
	return insert(queue, 0, request);
}

uint64_t request_queue_clear(struct request_queue *queue)
{
	uint64_t dropped = 0;
	vec_foreach(request, &queue->requests)
		dropped += request->samples;
	export_requests_clear(&queue->requests);
	queue->bytes = 0;
	return dropped;
}
