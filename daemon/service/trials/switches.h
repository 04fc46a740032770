/* The requests that pause a trial, resume it or mark a phase. Each is answered once the sampler has done it. They wait
 * in line, and only the first is with the sampler, so none is lost however many clients ask at once. */
#pragma once

#include "daemon/service/trials/trial.h"

/* `type` is COMMAND_PAUSE, COMMAND_RESUME or COMMAND_MARK. `phase` is the client's text for a mark, and else "". */
void switches_add(struct trial *trial, struct trial_client *client, int type, const char *phase);

/* Takes a STATUS_SWITCHED. */
void switches_on_status(struct trial *trial, const struct status_message *status);

/* Fails all that wait, since the trial has ended. */
void switches_on_end(struct trial *trial);

/* Drops the request of a client that has gone. */
void switches_forget(struct trial *trial, const struct trial_client *client);
