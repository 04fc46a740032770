/* The state directory. For each trial it holds ID.trial, a StoredTrial, and ID.profile, which the sampler writes; and
 * it holds next-id. A file is complete before it gets its name. */
#pragma once

#include "common/log.h"
#include "proto/profile.pb-c.h"

struct store;

/* Creates the directory if need be, and locks it against other daemons. */
int store_open(const char *path, struct store **ret, struct failure *failure);
void store_free(struct store *store);

int store_fd(const struct store *store);

/* Calls `handler` with each stored trial, in the order of their ids, and removes what a crash left half written. The
 * record is borrowed. */
void store_load(struct store *store, void (*handler)(void *context, const Hotasm__StoredTrial *record), void *context);

/* Takes an id that no trial has ever had. */
int store_take_id(struct store *store, uint64_t *ret);

/* Gives back the id of a trial that never started, if no later one has been taken. */
void store_return_id(struct store *store, uint64_t id);

int store_save(struct store *store, const Hotasm__StoredTrial *record);
void store_remove(struct store *store, uint64_t id);

/* Removes what a killed sampler left half written. */
void store_remove_partial(struct store *store, uint64_t id);

/* Returns a descriptor of a trial's profile, or -ENOENT if it has none. */
int store_open_profile(const struct store *store, uint64_t id, uint64_t *ret_bytes);
