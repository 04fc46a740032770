#include "daemon/service/trials/eviction.h"

#include "common/os/clock.h"
#include "daemon/service/policy/retention.h"

static bool is_suspended(const struct registry *registry)
{
	return registry->is_going_down || config_ambiguity(registry->config);
}

static void evict(struct trial *trial)
{
	trial->account->evicted_trials++;
	registry_discard(trial);
}

static void evict_oldest(struct registry *registry, struct account *account, const struct trial *spared,
			 uint64_t max_disk_bytes)
{
	const struct user_limits *limits = config_user(registry->config, account->uid);
	const trial_vec *trials = trial_table_of_account(&registry->table, account);
	for (size_t i = 0;
	     i < trials->count && retention_is_over_quota(limits, account, trials->count, max_disk_bytes);) {
		struct trial *trial = trials->items[i];
		if (trial_has_ended(trial) && trial != spared)
			evict(trial);
		else
			i++;
	}
}

static uint64_t expiry_of(const struct registry *registry, const struct trial *trial)
{
	const Hotasm__Trial *info = trial_stored(trial)->trial;
	const struct user_limits *limits = config_user(registry->config, trial->account->uid);
	return retention_expiry_ns(limits, info->started_unix_ns + info->delay_ns + info->elapsed_ns);
}

static int on_expiry(sd_event_source *source, uint64_t now_us, void *context);

/* Makes sure that an account's trials are checked for their age by a Unix time. One timer serves all accounts. */
static void schedule(struct registry *registry, struct account *account, uint64_t expiry_ns)
{
	if (account->next_expiry_ns == 0 || expiry_ns < account->next_expiry_ns)
		account->next_expiry_ns = expiry_ns;
	if (registry->next_expiry_ns != 0 && registry->next_expiry_ns <= expiry_ns)
		return;
	registry->next_expiry_ns = expiry_ns;
	uint64_t now = clock_ns(CLOCK_REALTIME);
	loop_set_timer(registry->loop, &registry->expiry_timer, expiry_ns - MIN(now, expiry_ns), on_expiry, registry);
}

static void evict_expired(struct registry *registry, struct account *account)
{
	uint64_t now = clock_ns(CLOCK_REALTIME), next_ns = UINT64_MAX;
	const trial_vec *trials = trial_table_of_account(&registry->table, account);
	for (size_t i = trials->count; i-- > 0;) {
		struct trial *trial = trials->items[i];
		if (!trial_has_ended(trial))
			continue;
		uint64_t expiry_ns = expiry_of(registry, trial);
		if (expiry_ns <= now)
			evict(trial);
		else
			next_ns = MIN(next_ns, expiry_ns);
	}
	account->next_expiry_ns = 0;
	if (next_ns != UINT64_MAX)
		schedule(registry, account, next_ns);
}

static int on_expiry(sd_event_source *source, uint64_t now_us, void *context)
{
	struct registry *registry = context;
	uint64_t now = clock_ns(CLOCK_REALTIME);
	registry->next_expiry_ns = 0;
	vec_foreach(account, accounts_all(registry->accounts)) {
		uint64_t expiry_ns = (*account)->next_expiry_ns;
		if (expiry_ns > now)
			schedule(registry, *account, expiry_ns);
		else if (expiry_ns != 0)
			evict_expired(registry, *account);
	}
	return 0;
}

void eviction_enforce(struct registry *registry)
{
	if (is_suspended(registry))
		return;
	vec_foreach(account, accounts_all(registry->accounts)) {
		evict_expired(registry, *account);
		evict_oldest(registry, *account, NULL, UINT64_MAX);
	}
}

/* A transient trial is about to be removed, so it should not cost its user a kept one. That holds only while the user
 * has no other that has ended, or a client could pile them up with no quota. */
static bool is_outside_quotas(const struct trial *trial)
{
	if (!trial_stored(trial)->is_transient)
		return false;
	vec_foreach(other, trial_table_of_account(&trial->registry->table, trial->account))
		if (*other != trial && trial_stored(*other)->is_transient && trial_has_ended(*other))
			return false;
	return true;
}

void eviction_make_room(const struct trial *trial)
{
	struct registry *registry = trial->registry;
	if (is_suspended(registry))
		return;
	struct account *account = trial->account;
	if (account->disk_bytes > account->allowed_disk_bytes || !is_outside_quotas(trial))
		evict_oldest(registry, account, trial, account->allowed_disk_bytes);
	if (trial_has_ended(trial))
		schedule(registry, account, expiry_of(registry, trial));
}
