/* The state directory. For each trial it holds ID.trial, the metadata as a StoredTrial message, and the files of
 * daemon/profile_header.h, which the sampler writes. The file next-id holds the next trial's id. A file is complete
 * before it is renamed into place, but is synced only later, so store_load() removes the files that a power failure
 * tore in between. */
#pragma once

#include "common/log.h"
#include "daemon/service/trials/stored_profile.h"
#include "proto/profile.pb-c.h"

struct store;

/* Creates the directory if need be, and locks it against other daemons. */
int store_open(const char *path, struct store **ret, struct failure *failure);

/* Waits until every store_sync() has been carried out, and frees the store. */
void store_free(struct store *store);

int store_fd(const struct store *store);

/* Calls `handler` with each stored trial's metadata, which is borrowed, in the order of the ids. Removes what a
 * crash left half written. */
typedef void store_handler(void *context, const Hotasm__StoredTrial *metadata);
void store_load(struct store *store, store_handler *handler, void *context);

/* Takes an id that no trial has ever had. */
int store_take_id(struct store *store, uint64_t *ret);

/* Gives back the id of a trial that never started, if no later one has been taken. */
void store_return_id(struct store *store, uint64_t id);

int store_save(struct store *store, const Hotasm__StoredTrial *metadata);

/* Removes a trial's files. After a failure its metadata file is still there. */
int store_remove(struct store *store, uint64_t id);

/* Queues an fsync of a trial's files and of the directory, which also makes a removal durable. Does nothing unless
 * store_start_syncing() was called. */
void store_sync(struct store *store, uint64_t id);

/* Starts the thread that carries out store_sync(). Block signals first, since the thread inherits the mask. */
int store_start_syncing(struct store *store, struct failure *failure);

/* Returns the bytes that the file system has free for ordinary users, or UINT64_MAX if it does not say. */
uint64_t store_free_bytes(const struct store *store);

/* Removes ID.partial, the half-written profile that a killed sampler leaves. */
void store_remove_partial(struct store *store, uint64_t id);

/* Returns 0, or -ENOENT if the trial has no profile. */
int store_open_profile(const struct store *store, uint64_t id, struct stored_profile *ret);

/* The same for any of the files that a sampler writes. To remove one that is not there is no error. */
int store_open_file(const struct store *store, uint64_t id, enum stored_kind kind, struct stored_profile *ret);
int store_remove_file(const struct store *store, uint64_t id, enum stored_kind kind);
