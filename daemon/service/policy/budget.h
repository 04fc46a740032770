/* Holds the running trials, taken together, to each account's quotas and to the machine's limits. These functions
 * only judge a list of usage figures; trials/quotas.c gathers the list and carries out the verdicts. */
#pragma once

#include "daemon/service/policy/accounts.h"
#include "daemon/service/policy/config.h"

/* What one running trial uses, by its sampler's latest status message. */
struct trial_usage {
	const struct account *account;
	bool is_of_root;
	uint64_t amounts[RESOURCE_COUNT];
};
typedef VEC(struct trial_usage) usage_vec;

/* The limits that can end a running trial, in the order in which to check them. */
enum budget_limit {
	BUDGET_USER_THREADS,
	BUDGET_USER_STORAGE,
	BUDGET_USER_MEMORY,
	BUDGET_MACHINE_MEMORY,
	BUDGET_LIMIT_COUNT
};

struct budget_verdict {
	const struct trial_usage *offender; /* the trial to end, or NULL if the limit is kept */
	bool is_urgent;                     /* it must end without waiting for its resolver */
	const char *detail;                 /* the reason, for its user */
};

/* Fails if one more trial would pass the account's memory quota, or would pass the machine's limit while this account
 * uses the most. */
int budget_admit(const struct config *config, const usage_vec *running, const struct account *account,
		 struct failure *failure);

/* Fails if an account's trials, of which one has just started, sample more threads than its quota. */
int budget_check_threads(const struct config *config, const usage_vec *running, const struct account *account,
			 struct failure *failure);

/* Returns how many samples a second a trial may take: what the other trials leave, and at least an equal share. `trial`
 * is an item of `running`, or NULL for a trial of `account` that is about to start. */
uint64_t budget_samples_per_second(const struct config *config, const usage_vec *running, const struct account *account,
				   const struct trial_usage *trial);

/* Checks one limit. Past a quota, the offender is the largest trial of `account`; past the machine's limit, it is the
 * largest trial of the largest account. */
struct budget_verdict budget_judge(const struct config *config, const usage_vec *running, const struct account *account,
				   enum budget_limit limit);
