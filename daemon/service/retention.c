#include "daemon/service/retention.h"

#include "common/clock.h"
#include "daemon/service/trial.h"

static int on_expiry(sd_event_source *source, uint64_t now_us, void *context)
{
	retention_enforce(context);
	return 0;
}

void retention_enforce(struct service *service)
{
	if (service->is_going_down || config_ambiguity(service->config))
		return;
	uint64_t now = clock_ns(CLOCK_REALTIME), next_expiry_ns = UINT64_MAX;
	for (size_t i = 0; i < service->trials.count;) {
		struct trial *trial = service->trials.items[i];
		struct account *account = trial_account(trial);
		const Hotasm__Trial *info = trial_record(trial)->trial;
		const struct user_limits *limits = config_user(service->config, account->uid);
		uint64_t expiry_ns = info->started_unix_ns + info->delay_ns + info->elapsed_ns + limits->storage_age_ns;
		bool is_over = account->stored_trials > limits->stored_trials ||
			       (account->stored_bytes > limits->storage_bytes && account->stored_trials > 1);
		if (trial_has_ended(trial) && (is_over || expiry_ns <= now)) {
			account->evicted_trials++;
			trial_remove(trial);
			continue;
		}
		if (trial_has_ended(trial))
			next_expiry_ns = MIN(next_expiry_ns, expiry_ns);
		i++;
	}
	if (next_expiry_ns != UINT64_MAX)
		service_set_timer(service, &service->expiry_timer, next_expiry_ns - now, on_expiry, service);
}
