#include "client/commands/push/ledger.h"

#include "common/os/clock.h"

#define REPEAT_INTERVAL_NS (60 * NS_PER_S)

static bool is_due(struct last_line *line, long subject)
{
	if (line->at_ns != 0 && line->subject == subject && now_ns() - line->at_ns < REPEAT_INTERVAL_NS)
		return false;
	*line = (struct last_line){ now_ns(), subject };
	return true;
}

static uint64_t dropped_in_all(const struct ledger *ledger)
{
	uint64_t total = 0;
	for (size_t i = 0; i < DROP_CAUSES; i++)
		total += ledger->dropped_samples[i];
	return total;
}

static const char *remedy(long status)
{
	if (status / 100 == 2)
		return "That was a web page, and no store's reply. Check the URL";
	if (status / 100 == 3)
		return "No redirect is followed, so give the store's own URL";
	if (status == 401 || status == 403)
		return "Check the credentials in the headers";
	if (status == 404 || status == 405 || status == 415)
		return "Check --protocol, that the URL is the store's base, and that the store takes profiles";
	if (status == 413)
		return "Shorten --every";
	return "See the store's log";
}

/* Why a request did not arrive, and what to do. The caller frees it. */
static char *explain(const struct ledger *ledger, const struct http_reply *reply)
{
	if (reply->status == 0)
		return xstrdup(reply->failure.message);
	struct cursor body = cursor_of(reply->body.items, reply->body.count);
	_cleanup_free_ char *reason = reply->is_web_page ? xstrdup("") : export_read_error(ledger->protocol, body);
	if (!reason[0])
		return xasprintf("HTTP %ld. %s", reply->status, remedy(reply->status));
	return xasprintf("HTTP %ld, \"%s\". %s", reply->status, reason, remedy(reply->status));
}

static void add_taken(struct ledger *ledger, const struct export_request *request, const struct http_reply *reply)
{
	ledger->sent_samples += request->samples;
	ledger->sent_requests++;
	ledger->sent_bytes += request->body.count;
	if (ledger->owes_recovery)
		log_info("%s takes requests again; %" PRIu64 " samples were dropped so far.", ledger->url,
			 dropped_in_all(ledger));
	ledger->owes_recovery = false;

	struct export_partial_success partial;
	if (!export_read_partial_success(ledger->protocol, cursor_of(reply->body.items, reply->body.count), &partial))
		return;
	ledger->rejected_profiles += partial.rejected_profiles;
	if (is_due(&ledger->remark_line, partial.rejected_profiles > 0))
		log_warning("%s took a request, but rejected %" PRIu64 " of its profiles: \"%s\". See the store's log.",
			    ledger->url, partial.rejected_profiles, partial.message);
	free(partial.message);
}

void ledger_add_attempt(struct ledger *ledger, const struct export_request *request, const struct http_reply *reply,
			uint64_t wait_ns)
{
	enum delivery delivery = retry_judge(reply);
	ledger->is_failing = delivery != DELIVERY_TAKEN;
	if (delivery == DELIVERY_TAKEN) {
		add_taken(ledger, request, reply);
		return;
	}
	if (delivery != DELIVERY_TO_RETRY)
		ledger->dropped_samples[delivery == DELIVERY_REFUSED ? DROP_REFUSED : DROP_UNCONFIRMED] +=
			request->samples;
	long subject = reply->status != 0 ? reply->status : -reply->error;
	if (!is_due(delivery == DELIVERY_TO_RETRY ? &ledger->retry_line : &ledger->drop_line, subject))
		return;

	ledger->owes_recovery = true;
	_cleanup_free_ char *why = explain(ledger, reply);
	if (delivery == DELIVERY_TO_RETRY)
		log_warning("cannot send to %s: %s. Trying again in %.1f s.", ledger->url, why,
			    (double)wait_ns / NS_PER_S);
	else
		log_warning("%s %s %" PRIu64 " samples: %s. They are not sent again; %" PRIu64 " were dropped so far.",
			    ledger->url, delivery == DELIVERY_REFUSED ? "refused" : "did not confirm", request->samples,
			    why, dropped_in_all(ledger));
}

void ledger_add_drop(struct ledger *ledger, enum drop_cause cause, uint64_t samples)
{
	if (samples == 0)
		return;
	ledger->dropped_samples[cause] += samples;
	ledger->is_failing |= cause == DROP_UNSENT;
	if (cause == DROP_QUEUE_FULL && is_due(&ledger->queue_line, 0))
		log_warning("the queue is full, so its oldest %" PRIu64 " samples are dropped; %" PRIu64
			    " were so far. Check the store, or raise --queue.",
			    samples, dropped_in_all(ledger));
}

char *ledger_summary(const struct ledger *ledger)
{
	static const char *const causes[DROP_CAUSES] = { [DROP_REFUSED] = "refused",
							 [DROP_UNCONFIRMED] = "unconfirmed",
							 [DROP_QUEUE_FULL] = "from a full queue",
							 [DROP_UNSENT] = "unsent at the end" };
	char detail[256] = "", rejected[64] = "";
	size_t length = 0;
	for (size_t i = 0; i < DROP_CAUSES; i++)
		if (ledger->dropped_samples[i] > 0)
			length += (size_t)snprintf(detail + length, sizeof(detail) - length, "%s%" PRIu64 " %s",
						   length > 0 ? ", " : " (", ledger->dropped_samples[i], causes[i]);
	if (ledger->rejected_profiles > 0)
		snprintf(rejected, sizeof(rejected), "; the store rejected %" PRIu64 " profiles",
			 ledger->rejected_profiles);
	return xasprintf("sent %" PRIu64 " in %" PRIu64 " requests of %" PRIu64 " bytes; dropped %" PRIu64 "%s%s%s",
			 ledger->sent_samples, ledger->sent_requests, ledger->sent_bytes, dropped_in_all(ledger),
			 detail, length > 0 ? ")" : "", rejected);
}
