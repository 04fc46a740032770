/* The requests that wait for a trial to start, store a checkpoint, end or be removed, and the replies that they get.
 * Only a running trial has waiters once the current event has been handled. */
#pragma once

#include "daemon/service/trials/trial.h"

/* Adds a waiter. If the trial has ended, it is answered at once, unless it awaits the removal. */
void waiters_add(struct trial *trial, struct trial_client *client, enum awaited what);

/* Asks the sampler for a checkpoint if any waiter needs one. If none comes in time, they get the previous one. */
void waiters_request_checkpoint(struct trial *trial);

/* Answers the waiters whose event has happened. `checkpoint` is the number of the last COMMAND_CHECKPOINT that the
 * stored profile covers, or 0. `note` goes with each reply, and may be NULL. */
void waiters_answer(struct trial *trial, uint32_t checkpoint, char *note);

/* Answers all waiters after an attempt to remove the trial's files, whose result was `error`. */
void waiters_answer_removal(struct trial *trial, int error);

/* Refuses the request of each waiter, since the trial could not start. */
void waiters_refuse(struct trial *trial, const char *reason);

/* Drops the waiters of a client that has gone. Returns whether one of them awaited the start. */
bool waiters_forget(struct trial *trial, const struct trial_client *client);
