/* Takes a trial from its start to its end, driven by the requests of clients and by the status messages of its
 * sampler. Each function that takes a request answers the client, at once or when the trial has got far enough. */
#pragma once

#include "daemon/service/trials/registry.h"

/* Starts a trial that has been admitted, and fills in spec->id. The answer comes once sampling is on, or cannot be. */
void lifecycle_start(struct registry *registry, struct trial_client *client, const struct caller *caller,
		     const struct account *account, const Hotasm__Start *request, struct trial_spec *spec);

void lifecycle_stop(struct trial *trial, struct trial_client *client, bool want_profile);

/* Answers with the final profile, or with a fresh checkpoint if the trial is running. */
void lifecycle_fetch(struct trial *trial, struct trial_client *client);

/* The trial may have been freed when this returns. */
void lifecycle_stop_and_remove(struct trial *trial, struct trial_client *client);

/* Call it when a client has gone. Drops its pending request, stops its attached trials, and removes the transient ones.
 */
void lifecycle_forget_client(struct registry *registry, struct trial_client *client);

/* Interrupts every running trial. From now on no trial is evicted, and requests.c starts none. */
void lifecycle_shut_down(struct registry *registry);
