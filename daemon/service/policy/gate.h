/* Who may use the socket, and how much. */
#pragma once

#include "daemon/service/caller.h"
#include "daemon/service/policy/accounts.h"
#include "daemon/service/policy/config.h"

/* Whether a caller, of whom only the ids are known, may have one more connection. */
int gate_admit_connection(const struct config *config, bool is_private, struct account *account,
			  const struct caller *caller, struct failure *failure);

/* Whether an account has room for one more request. The first of a connection was counted with that. */
int gate_admit_request(const struct config *config, struct account *account, bool is_first, struct failure *failure);

/* Whether a caller that has been identified is served at all. */
int gate_check_group(const struct config *config, bool is_private, const struct caller *caller,
		     struct failure *failure);

/* A request that took the service long counts as several. */
void gate_charge_time(const struct config *config, struct account *account, uint64_t cpu_ns);
