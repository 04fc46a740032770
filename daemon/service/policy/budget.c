#include "daemon/service/policy/budget.h"

#include <errno.h>
#include <inttypes.h>

/* Adds up one resource over the running trials of an account, or of everyone if the account is NULL. */
static uint64_t total(const usage_vec *running, const struct account *account, enum resource resource)
{
	uint64_t sum = 0;
	vec_foreach(trial, running)
		if (!account || trial->account == account)
			sum += trial->amounts[resource];
	return sum;
}

static const struct trial_usage *largest_trial(const usage_vec *running, const struct account *account,
					       enum resource resource)
{
	const struct trial_usage *largest = NULL;
	vec_foreach(trial, running)
		if (trial->account == account && (!largest || trial->amounts[resource] > largest->amounts[resource]))
			largest = trial;
	return largest;
}

static const struct account *largest_account(const usage_vec *running, enum resource resource)
{
	const struct account *largest = NULL;
	uint64_t most = 0;
	vec_foreach(trial, running) {
		uint64_t used = total(running, trial->account, resource);
		if (used > most) {
			most = used;
			largest = trial->account;
		}
	}
	return largest;
}

int budget_admit(const struct config *config, const usage_vec *running, const struct account *account,
		 struct failure *failure)
{
	uint64_t own = total(running, account, RESOURCE_MEMORY);
	if (own + MIN_TRIAL_BYTES > config_user(config, account->uid)->memory_bytes)
		return fail(failure, -ENOMEM,
			    "your running trials use %" PRIu64 " MiB, which leaves no room under the limit "
			    "\"memory-per-user\". Stop one",
			    (uint64_t)(own / MIB));
	/* When the machine's memory is used up, only the largest account is refused. Any other gets in, and
	 * budget_judge() then ends a trial of the largest. */
	if (total(running, NULL, RESOURCE_MEMORY) + MIN_TRIAL_BYTES > config_machine(config)->memory_bytes &&
	    largest_account(running, RESOURCE_MEMORY) == account)
		return fail(failure, -ENOMEM,
			    "the daemon is at its limit \"memory\", and your trials use the most. Stop one");
	return 0;
}

int budget_check_threads(const struct config *config, const usage_vec *running, const struct account *account,
			 struct failure *failure)
{
	uint64_t threads = total(running, account, RESOURCE_THREADS);
	uint64_t limit = config_user(config, account->uid)->threads;
	if (threads > limit)
		return fail(failure, -E2BIG,
			    "your trials would sample %" PRIu64
			    " threads, past the limit \"threads-per-user\" of %" PRIu64
			    ". Stop one, or choose threads with --tid",
			    threads, limit);
	return 0;
}

uint64_t budget_samples_per_second(const struct config *config, const usage_vec *running, const struct account *account,
				   const struct trial_usage *trial)
{
	uint64_t budget = config_machine(config)->samples_per_second, taken = 0, own_trials = 1;
	double other_accounts = 0;
	vec_foreach(other, running) {
		if (other == trial)
			continue;
		taken += other->amounts[RESOURCE_SAMPLES];
		if (other->account == account)
			own_trials++;
		else /* the fractions of one account's trials add up to 1 */
			other_accounts += 1.0 / (double)other->account->running_trials;
	}
	uint64_t equal_share = (uint64_t)((double)budget / (other_accounts + 1)) / own_trials;
	return MAX(MAX(budget - MIN(taken, budget), equal_share), 1);
}

/* Judges the trials of one account, or everyone's if it is NULL. */
static struct budget_verdict judge(const usage_vec *running, const struct account *account, enum resource resource,
				   uint64_t limit, const char *detail)
{
	if (total(running, account, resource) <= limit)
		return (struct budget_verdict){ 0 };
	if (!account)
		account = largest_account(running, resource);
	return (struct budget_verdict){ largest_trial(running, account, resource), resource == RESOURCE_HELD, detail };
}

/* A trial that is ending may need more memory to write its profile. So its memory counts, as RESOURCE_HELD, only when
 * the total is past twice the limit. */
static struct budget_verdict judge_memory(const usage_vec *running, const struct account *account, uint64_t limit,
					  const char *detail)
{
	bool is_far_past = total(running, account, RESOURCE_HELD) / 2 > limit;
	return judge(running, account, is_far_past ? RESOURCE_HELD : RESOURCE_MEMORY, limit, detail);
}

struct budget_verdict budget_judge(const struct config *config, const usage_vec *running, const struct account *account,
				   enum budget_limit limit)
{
	const struct user_limits *limits = config_user(config, account->uid);
	switch (limit) {
	case BUDGET_USER_THREADS:
		return judge(running, account, RESOURCE_THREADS, limits->threads,
			     "its user's trials passed the limit \"threads-per-user\"");
	case BUDGET_USER_STORAGE:
		return judge(running, account, RESOURCE_STORAGE, limits->storage_bytes,
			     "its user's running trials passed the limit \"storage-per-user\"");
	case BUDGET_USER_MEMORY:
		return judge_memory(running, account, limits->memory_bytes,
				    "its user's trials passed the limit \"memory-per-user\"");
	default:
		return judge_memory(running, NULL, config_machine(config)->memory_bytes,
				    "the daemon passed its limit \"memory\", and this user's trials used the most");
	}
}
