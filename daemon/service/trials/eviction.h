/* Removes the ended trials that are too old, and a user's oldest until the rest are within that user's limits. A user's
 * only trial goes with age alone. Nothing is removed while the configuration is ambiguous. */
#pragma once

#include "daemon/service/trials/registry.h"

/* Goes through everyone's trials, as after a start or a reload. */
void eviction_enforce(struct registry *registry);

/* Called when a trial has ended or stored a profile. Removes others of its account, also until they take no more disk
 * than it is allowed, if that can be. Takes time only for those that it removes. */
void eviction_make_room(const struct trial *trial);
