#pragma once

#include "daemon/service/service.h"

/* Removes the ended trials that are too old, and each user's oldest until the rest are within that user's limits; a
 * user's newest trial goes only with age. Sets a timer for when the next one will be too old. */
void retention_enforce(struct service *service);
