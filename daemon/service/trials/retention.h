/* Removes the ended trials that are too old, and a user's oldest until the rest are within that user's limits. A user's
 * only trial goes with age alone. Nothing is removed while the configuration is ambiguous. */
#pragma once

#include "daemon/service/service.h"

/* Goes through everyone's trials, as after a start or a reload. */
void retention_enforce(struct service *service);

/* Called when a trial has ended or stored a profile. Removes others of its account, also until they take no more disk
 * than it is allowed, if that can be. Takes time only for those that it removes. */
void retention_make_room(struct service *service, const struct trial *trial);
