/* Removes the ended trials that break the rules of policy/retention.h: those that are too old, and an account's
 * oldest until the rest are within its quotas. Nothing is evicted while the configuration is ambiguous or the daemon
 * is going down. */
#pragma once

#include "daemon/service/trials/registry.h"

/* Checks everyone's trials, as is needed after a start or a reload. */
void eviction_enforce(struct registry *registry);

/* Call it when a trial has ended or stored a profile. Evicts other trials of its account until that is within its
 * quotas and its disk allowance, and schedules the expiry of an ended trial. A transient trial evicts only for the
 * disk allowance. For any other, it does not scan the trials that stay. */
void eviction_make_room(const struct trial *trial);
