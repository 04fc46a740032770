/* The state directory. For each trial it holds ID.trial, a StoredTrial, and ID.profile, which the sampler writes; and
 * it holds next-id. A file is complete before it gets its name, but reaches the disk only later: store_load() removes
 * what a power failure has torn in between. */
#pragma once

#include "common/log.h"
#include "daemon/service/trials/stored_profile.h"
#include "proto/profile.pb-c.h"

struct store;

/* Creates the directory if need be, and locks it against other daemons. */
int store_open(const char *path, struct store **ret, struct failure *failure);

/* Waits for the syncs that were asked for. */
void store_free(struct store *store);

int store_fd(const struct store *store);

/* Calls `handler` with each stored trial, in the order of their ids, and removes what a crash left half written. The
 * record is borrowed. */
typedef void store_handler(void *context, const Hotasm__StoredTrial *metadata);
void store_load(struct store *store, store_handler *handler, void *context);

/* Takes an id that no trial has ever had. */
int store_take_id(struct store *store, uint64_t *ret);

/* Gives back the id of a trial that never started, if no later one has been taken. */
void store_return_id(struct store *store, uint64_t id);

int store_save(struct store *store, const Hotasm__StoredTrial *metadata);

/* Removes a trial's files. After a failure its record is still there. */
int store_remove(struct store *store, uint64_t id);

/* Has a trial's files, or their removal, brought to the disk in the background. A store that is not durable skips it.
 */
void store_sync(struct store *store, uint64_t id);

/* Makes the store durable. Signals must have been blocked. */
int store_start_syncing(struct store *store, struct failure *failure);

/* What the file system has free for ordinary users; UINT64_MAX if it does not say. */
uint64_t store_free_bytes(const struct store *store);

/* Removes what a killed sampler left half written. */
void store_remove_partial(struct store *store, uint64_t id);

/* Returns 0, or -ENOENT if the trial has no profile. */
int store_open_profile(const struct store *store, uint64_t id, struct stored_profile *ret);
