/* Logs refusals, but counts those of a flood, which would otherwise push everyone else's entries out of the journal. */
#pragma once

#include "daemon/service/policy/accounts.h"
#include "daemon/service/service.h"

/* pid is that of the target, or 0. */
void refusals_log(struct service *service, struct account *account, uid_t uid, uint32_t pid, const char *reason);

/* Logs how many were only counted. */
void refusals_flush(struct service *service);
