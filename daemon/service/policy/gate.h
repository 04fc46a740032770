/* Decides whether a connection or a request is served at all: the setting "group", and each account's quotas of
 * connections, requests and unread replies. */
#pragma once

#include "daemon/service/caller.h"
#include "daemon/service/policy/accounts.h"
#include "daemon/service/policy/config.h"

/* Fails unless a caller may have one more connection, which counts as a request. It needs only caller_read_ids(). */
int gate_admit_connection(const struct config *config, bool is_private, struct account *account,
			  const struct caller *caller, struct failure *failure);

/* Fails unless an account has room for one more request, and counts it. A connection's first request is not counted
 * again, since the connection was. */
int gate_admit_request(const struct config *config, struct account *account, bool is_first, struct failure *failure);

/* Fails if the setting "group" keeps a caller out. Root is exempt, once caller_identify() has recognised it. */
int gate_check_group(const struct config *config, bool is_private, const struct caller *caller,
		     struct failure *failure);

/* Counts each MAX_REQUEST_CPU_NS that the service spent on an account as one more request, so that costly requests
 * use up the rate sooner. */
void gate_charge_time(const struct config *config, struct account *account, uint64_t cpu_ns);
