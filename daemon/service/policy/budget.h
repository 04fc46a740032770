/* Holds the running trials, taken together, to each user's quotas and to the machine's budgets. */
#pragma once

#include "daemon/service/trials/trial.h"

/* Whether an account has memory for one more trial, and the machine too. */
int budget_admit(const struct service *service, const struct account *account, struct failure *failure);

/* Whether an account's trials, of which one has just started, are within its quota of threads. */
int budget_check_threads(const struct service *service, const struct account *account, struct failure *failure);

/* How many samples a second a trial of an account may take: what the other trials leave, and at least an equal share.
 * `trial` is NULL for one that is about to start. */
uint64_t budget_samples_per_second(const struct service *service, const struct account *account,
				   const struct trial *trial);

/* Called when a trial has said what it uses. Ends the largest trial of whoever is past a quota or the budget. */
void budget_enforce(struct service *service, struct trial *trial);
