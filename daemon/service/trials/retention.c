#include "daemon/service/trials/retention.h"

#include "common/os/clock.h"
#include "daemon/service/trials/trial.h"

static bool is_suspended(const struct service *service)
{
	return service->is_going_down || config_ambiguity(service->config);
}

static void evict(struct trial *trial)
{
	trial_account(trial)->evicted_trials++;
	trial_discard(trial);
}

static bool is_over(const struct account *account, const struct user_limits *limits, uint64_t max_disk_bytes)
{
	if (account->trials.count <= 1)
		return false;
	return account->trials.count > limits->stored_trials || account->stored_bytes > limits->storage_bytes ||
	       account->disk_bytes > max_disk_bytes;
}

static void evict_oldest(struct service *service, struct account *account, const struct trial *spared,
			 uint64_t max_disk_bytes)
{
	const struct user_limits *limits = config_user(service->config, account->uid);
	for (size_t i = 0; i < account->trials.count && is_over(account, limits, max_disk_bytes);) {
		struct trial *trial = account->trials.items[i];
		if (trial_has_ended(trial) && trial != spared)
			evict(trial);
		else
			i++;
	}
}

static uint64_t expiry_of(const struct service *service, const struct trial *trial)
{
	const Hotasm__Trial *info = trial_record(trial)->trial;
	uint64_t age_ns = config_user(service->config, trial_account(trial)->uid)->storage_age_ns;
	return info->started_unix_ns + info->delay_ns + info->elapsed_ns + age_ns;
}

static int on_expiry(sd_event_source *source, uint64_t now_us, void *context);

/* Has the timer look at an account's trials no later than at that Unix time. */
static void schedule(struct service *service, struct account *account, uint64_t expiry_ns)
{
	if (account->next_expiry_ns == 0 || expiry_ns < account->next_expiry_ns)
		account->next_expiry_ns = expiry_ns;
	if (service->next_expiry_ns != 0 && service->next_expiry_ns <= expiry_ns)
		return;
	service->next_expiry_ns = expiry_ns;
	uint64_t now = clock_ns(CLOCK_REALTIME);
	service_set_timer(service, &service->expiry_timer, expiry_ns - MIN(now, expiry_ns), on_expiry, service);
}

static void evict_expired(struct service *service, struct account *account)
{
	uint64_t now = clock_ns(CLOCK_REALTIME), next_ns = UINT64_MAX;
	for (size_t i = account->trials.count; i-- > 0;) {
		struct trial *trial = account->trials.items[i];
		if (!trial_has_ended(trial))
			continue;
		uint64_t expiry_ns = expiry_of(service, trial);
		if (expiry_ns <= now)
			evict(trial);
		else
			next_ns = MIN(next_ns, expiry_ns);
	}
	account->next_expiry_ns = 0;
	if (next_ns != UINT64_MAX)
		schedule(service, account, next_ns);
}

static int on_expiry(sd_event_source *source, uint64_t now_us, void *context)
{
	struct service *service = context;
	uint64_t now = clock_ns(CLOCK_REALTIME);
	service->next_expiry_ns = 0;
	vec_foreach(account, accounts_all(service->accounts)) {
		uint64_t expiry_ns = (*account)->next_expiry_ns;
		if (expiry_ns > now)
			schedule(service, *account, expiry_ns);
		else if (expiry_ns != 0)
			evict_expired(service, *account);
	}
	return 0;
}

void retention_enforce(struct service *service)
{
	if (is_suspended(service))
		return;
	vec_foreach(account, accounts_all(service->accounts)) {
		evict_expired(service, *account);
		evict_oldest(service, *account, NULL, UINT64_MAX);
	}
}

void retention_make_room(struct service *service, const struct trial *trial)
{
	if (is_suspended(service))
		return;
	struct account *account = trial_account(trial);
	evict_oldest(service, account, trial, account->allowed_disk_bytes);
	if (trial_has_ended(trial))
		schedule(service, account, expiry_of(service, trial));
}
