/* A trial's life in the service: starting, running, ended; and the clients that wait for each step. */
#pragma once

#include "daemon/service/connection.h"

/* Starts a trial from a request that has been checked, and replies once sampling is on or cannot be. */
void trial_start(struct connection *connection, const Hotasm__Start *request, struct trial_spec *order);

/* Adds a trial from the store. A handler for store_load(). */
void trial_restore(void *service, const Hotasm__StoredTrial *record);

/* Each of these replies to the connection, at once or when the trial has got that far. */
void trial_stop(struct trial *trial, struct connection *connection, bool want_profile);
void trial_fetch(struct trial *trial, struct connection *connection);
void trial_stop_and_remove(struct trial *trial, struct connection *connection);

void trial_interrupt(struct trial *trial);

/* These three are for a trial that has not ended. A small change in what it is allowed is not passed on. */
void trial_end_at_limit(struct trial *trial, bool is_urgent, const char *detail);
void trial_allow(struct trial *trial, uint64_t samples_per_second);
uint64_t trial_usage(const struct trial *trial, enum resource resource);

/* Stops the trials that are attached to a connection, and waits for nothing more on its behalf. */
void trial_forget_connection(struct service *service, struct connection *connection);

/* Takes a trial out of the service's table; trial_discard() takes it out of the store too, or logs why not. */
void trial_free(struct trial *trial);
void trial_discard(struct trial *trial);

const Hotasm__StoredTrial *trial_record(const struct trial *trial);
struct account *trial_account(const struct trial *trial);
bool trial_is_of_root(const struct trial *trial); /* known only if this daemon started it */
bool trial_has_started(const struct trial *trial);
bool trial_has_ended(const struct trial *trial);
