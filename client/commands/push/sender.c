#include "client/commands/push/sender.h"

#include <pthread.h>
#include <sys/random.h>

#include "client/commands/push/ledger.h"
#include "client/commands/push/request_queue.h"
#include "common/os/clock.h"

/* libcurl looks for a cancellation once a second. */
#define MAX_CANCEL_WAIT_NS (2 * NS_PER_S)

struct sender {
	struct http *http;
	pthread_t thread;

	pthread_mutex_t lock; /* guards all that follows */
	pthread_cond_t changed;
	struct request_queue queue;
	struct ledger ledger;
	uint64_t samples_under_way; /* of the request that is being posted */
	unsigned failures;          /* in a row */
	uint64_t not_before_ns;     /* as the store has asked */
	uint64_t backoff_until_ns;
	uint64_t deadline_ns; /* 0 until sender_finish() */
	bool has_finished;    /* the thread */
};

static void await_change(struct sender *sender, uint64_t until_ns)
{
	struct timespec until = { (time_t)(until_ns / NS_PER_S), (long)(until_ns % NS_PER_S) };
	pthread_cond_clockwait(&sender->changed, &sender->lock, CLOCK_MONOTONIC, &until);
}

/* Waits until a request is to be sent. Returns false if none ever will be. */
static bool await_turn(struct sender *sender)
{
	for (;;) {
		bool is_empty = sender->queue.requests.count == 0;
		uint64_t turn_ns = MAX(MAX(sender->not_before_ns, sender->backoff_until_ns), now_ns());
		if (sender->deadline_ns != 0 && (is_empty || turn_ns >= sender->deadline_ns))
			return false;
		if (!is_empty && turn_ns <= now_ns())
			return true;
		await_change(sender, is_empty ? UINT64_MAX : turn_ns);
	}
}

/* Returns the time until the next attempt. */
static uint64_t back_off(struct sender *sender, const struct http_reply *reply)
{
	uint64_t random = 0;
	if (getrandom(&random, sizeof(random), GRND_NONBLOCK) < 0)
		random = now_ns();
	uint64_t asked_ns = retry_asked_wait_ns(reply), backoff_ns = retry_backoff_ns(++sender->failures, random);
	sender->not_before_ns = now_ns() + asked_ns;
	sender->backoff_until_ns = sender->not_before_ns + backoff_ns;
	return asked_ns + backoff_ns;
}

/* The lock is held, but for the time of the post. */
static void send_oldest(struct sender *sender)
{
	struct export_request request = request_queue_take(&sender->queue);
	struct http_reply reply;
	sender->samples_under_way = request.samples;
	pthread_mutex_unlock(&sender->lock);
	http_post(sender->http, &request, &reply);
	pthread_mutex_lock(&sender->lock);
	sender->samples_under_way = 0;

	if (retry_judge(&reply) == DELIVERY_TO_RETRY) {
		ledger_add_attempt(&sender->ledger, &request, &reply, back_off(sender, &reply));
		ledger_add_drop(&sender->ledger, DROP_QUEUE_FULL, request_queue_put_back(&sender->queue, request));
	} else {
		sender->failures = 0;
		ledger_add_attempt(&sender->ledger, &request, &reply, 0);
		export_request_clear(&request);
	}
	vec_free(&reply.body);
}

static void *send_all(void *context)
{
	struct sender *sender = context;
	pthread_mutex_lock(&sender->lock);
	while (await_turn(sender))
		send_oldest(sender);
	sender->has_finished = true;
	pthread_cond_broadcast(&sender->changed);
	pthread_mutex_unlock(&sender->lock);
	return NULL;
}

int sender_start(struct http *http, enum export_protocol protocol, uint64_t queue_bytes, struct sender **ret)
{
	_cleanup_free_ struct sender *sender = xcalloc(1, sizeof(*sender));
	sender->http = http;
	sender->queue.max_bytes = queue_bytes;
	sender->ledger = (struct ledger){ .url = http_url(http), .protocol = protocol };
	pthread_mutex_init(&sender->lock, NULL);
	pthread_cond_init(&sender->changed, NULL);
	int error = pthread_create(&sender->thread, NULL, send_all, sender);
	if (error != 0)
		return -error;
	*ret = take_ptr(sender);
	return 0;
}

void sender_add(struct sender *sender, export_request_vec *requests)
{
	pthread_mutex_lock(&sender->lock);
	vec_foreach(request, requests)
		ledger_add_drop(&sender->ledger, DROP_QUEUE_FULL, request_queue_add(&sender->queue, *request));
	pthread_cond_broadcast(&sender->changed);
	pthread_mutex_unlock(&sender->lock);
	vec_free(requests);
}

static void await_finish(struct sender *sender, uint64_t until_ns)
{
	while (!sender->has_finished && now_ns() < until_ns)
		await_change(sender, until_ns);
}

bool sender_finish(struct sender *sender, uint64_t deadline_ns, char **ret_summary)
{
	pthread_mutex_lock(&sender->lock);
	/* The store may be back, and this is the last chance. Only its own Retry-After still holds. */
	sender->failures = 0;
	sender->backoff_until_ns = 0;
	sender->deadline_ns = deadline_ns;
	pthread_cond_broadcast(&sender->changed);
	await_finish(sender, deadline_ns);
	http_cancel(sender->http);
	await_finish(sender, now_ns() + MAX_CANCEL_WAIT_NS);

	ledger_add_drop(&sender->ledger, DROP_UNSENT, request_queue_clear(&sender->queue) + sender->samples_under_way);
	*ret_summary = ledger_summary(&sender->ledger);
	bool has_arrived = !sender->ledger.is_failing, has_finished = sender->has_finished;
	pthread_mutex_unlock(&sender->lock);

	/* Nothing interrupts getaddrinfo(). A thread that is stuck in it keeps the sender until the process ends. */
	if (has_finished) {
		pthread_join(sender->thread, NULL);
		http_free(sender->http);
		free(sender);
	}
	return has_arrived;
}
