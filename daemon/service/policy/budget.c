#include "daemon/service/policy/budget.h"

#include <errno.h>
#include <inttypes.h>

/* What the trials of an account use, or of all if it is NULL. */
static uint64_t total(const struct service *service, const struct account *account, enum resource resource)
{
	uint64_t sum = 0;
	vec_foreach(trial, &service->running)
		if (!account || trial_account(*trial) == account)
			sum += trial_usage(*trial, resource);
	return sum;
}

static void end_largest(struct service *service, const struct account *account, enum resource resource,
			const char *detail)
{
	struct trial *largest = NULL;
	vec_foreach(trial, &service->running)
		if (trial_account(*trial) == account &&
		    (!largest || trial_usage(*trial, resource) > trial_usage(largest, resource)))
			largest = *trial;
	if (largest)
		trial_end_at_limit(largest, resource == RESOURCE_HELD, detail);
}

static const struct account *largest_account(const struct service *service, enum resource resource)
{
	const struct account *largest = NULL;
	uint64_t most = 0;
	vec_foreach(trial, &service->running) {
		uint64_t used = total(service, trial_account(*trial), resource);
		if (used > most) {
			most = used;
			largest = trial_account(*trial);
		}
	}
	return largest;
}

int budget_admit(const struct service *service, const struct account *account, struct failure *failure)
{
	uint64_t own = total(service, account, RESOURCE_MEMORY);
	if (own + MIN_TRIAL_BYTES > config_user(service->config, account->uid)->memory_bytes)
		return fail(failure, -ENOMEM,
			    "your running trials use %" PRIu64 " MiB, which leaves no room under the limit "
			    "\"memory-per-user\". Stop one",
			    (uint64_t)(own / MIB));
	/* Anyone else gets in, and it is the largest user who then has to make room. */
	if (total(service, NULL, RESOURCE_MEMORY) + MIN_TRIAL_BYTES > config_machine(service->config)->memory_bytes &&
	    largest_account(service, RESOURCE_MEMORY) == account)
		return fail(failure, -ENOMEM,
			    "the daemon is at its limit \"memory\", and your trials use the most. Stop one");
	return 0;
}

int budget_check_threads(const struct service *service, const struct account *account, struct failure *failure)
{
	uint64_t threads = total(service, account, RESOURCE_THREADS);
	uint64_t limit = config_user(service->config, account->uid)->threads;
	if (threads > limit)
		return fail(failure, -E2BIG,
			    "your trials would sample %" PRIu64
			    " threads, past the limit \"threads-per-user\" of %" PRIu64
			    ". Stop one, or choose threads with --tid",
			    threads, limit);
	return 0;
}

uint64_t budget_samples_per_second(const struct service *service, const struct account *account,
				   const struct trial *trial)
{
	uint64_t budget = config_machine(service->config)->samples_per_second, taken = 0, own_trials = 1;
	double other_accounts = 0;
	vec_foreach(other, &service->running) {
		if (*other == trial)
			continue;
		taken += trial_usage(*other, RESOURCE_SAMPLES);
		if (trial_account(*other) == account)
			own_trials++;
		else
			other_accounts += 1.0 / (double)trial_account(*other)->running_trials;
	}
	uint64_t equal_share = (uint64_t)((double)budget / (other_accounts + 1)) / own_trials;
	return MAX(MAX(budget - MIN(taken, budget), equal_share), 1);
}

/* A trial that is ending may need more for its profile, so only twice the limit cuts it short. */
static void enforce_memory(struct service *service, const struct account *account, uint64_t limit, const char *detail)
{
	enum resource resource = total(service, account, RESOURCE_HELD) / 2 > limit ? RESOURCE_HELD : RESOURCE_MEMORY;
	if (total(service, account, resource) > limit)
		end_largest(service, account ? account : largest_account(service, resource), resource, detail);
}

void budget_enforce(struct service *service, struct trial *trial)
{
	const struct account *account = trial_account(trial);
	const struct user_limits *limits = config_user(service->config, account->uid);
	if (total(service, account, RESOURCE_THREADS) > limits->threads)
		end_largest(service, account, RESOURCE_THREADS,
			    "its user's trials passed the limit \"threads-per-user\"");
	if (total(service, account, RESOURCE_STORAGE) > limits->storage_bytes)
		end_largest(service, account, RESOURCE_STORAGE,
			    "its user's running trials passed the limit \"storage-per-user\"");
	enforce_memory(service, account, limits->memory_bytes,
		       "its user's trials passed the limit \"memory-per-user\"");
	enforce_memory(service, NULL, config_machine(service->config)->memory_bytes,
		       "the daemon passed its limit \"memory\", and this user's trials used the most");
	trial_allow(trial, budget_samples_per_second(service, account, trial));
}
