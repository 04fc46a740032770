/* Writes refused requests to the audit log, at a limited rate for each account. Refusals past that rate are only
 * counted, since a flood would push everyone else's entries out of the journal. */
#pragma once

#include "daemon/service/loop.h"
#include "daemon/service/policy/accounts.h"

struct refusals {
	sd_event *loop;
	account_vec flooding;   /* the accounts that have unlogged refusals */
	sd_event_source *timer; /* logs their counts, a second after the first */
};

/* `pid` is that of the request's target, or 0 if it has none. */
void refusals_log(struct refusals *refusals, struct account *account, uid_t uid, uint32_t pid, const char *reason);

/* Logs the counts that are still pending, and releases the timer. */
void refusals_clear(struct refusals *refusals);
