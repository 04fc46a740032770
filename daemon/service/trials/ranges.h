/* Answers FetchSince (proto/control.proto). The sampler stores each range in a file, which is sent unread and then
 * removed. When a trial with ranges ends, it also stores the rest: all that came after its latest range. */
#pragma once

#include "daemon/service/trials/trial.h"

/* Answers at once if the trial has ended, and otherwise when the range has been stored or is overdue. */
void ranges_fetch(struct trial *trial, struct trial_client *client, uint64_t since_ns);

/* Call these when the sampler has stored the range that it was asked for, and when the trial has ended. */
void ranges_on_stored(struct trial *trial);
void ranges_on_ended(struct trial *trial);

/* Drops the request of a client that has gone. */
void ranges_forget_client(struct trial *trial, const struct trial_client *client);
