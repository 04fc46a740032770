#include "client/commands/push/retry.h"

enum delivery retry_judge(const struct http_reply *reply)
{
	long status = reply->status;
	if (status == 0)
		return reply->is_overdue ? DELIVERY_UNCONFIRMED : DELIVERY_TO_RETRY;
	if (status == 429 || status == 502 || status == 503 || status == 504)
		return DELIVERY_TO_RETRY;
	/* A dashboard or a login page answers 200 to anything. */
	bool has_page = reply->is_web_page && reply->body.count > 0;
	return status / 100 == 2 && !has_page ? DELIVERY_TAKEN : DELIVERY_REFUSED;
}

uint64_t retry_asked_wait_ns(const struct http_reply *reply)
{
	if (reply->status != 429 && reply->status != 503)
		return 0;
	return MIN(reply->retry_after_s, MAX_RETRY_AFTER_S) * NS_PER_S;
}

uint64_t retry_backoff_ns(unsigned failures, uint64_t random)
{
	uint64_t wait_ns = FIRST_BACKOFF_NS;
	for (unsigned i = 1; i < failures && wait_ns < MAX_BACKOFF_NS; i++)
		wait_ns = MIN(2 * wait_ns, MAX_BACKOFF_NS);
	return wait_ns - random % (wait_ns / 2);
}
