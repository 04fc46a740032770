#include "daemon/service/trials/quotas.h"

#include "daemon/service/policy/admission.h"

static struct trial_usage usage_of(const struct trial *trial)
{
	struct trial_usage usage = { .account = trial->account, .is_of_root = trial->is_of_root };
	for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++)
		usage.amounts[resource] = sampler_process_usage(trial->sampler, resource);
	return usage;
}

/* Item i of the result describes registry->running.items[i]. */
static usage_vec gather_usage(const struct registry *registry)
{
	usage_vec running = { 0 };
	vec_reserve(&running, registry->running.count);
	vec_foreach(trial, &registry->running)
		vec_add(&running, usage_of(*trial));
	return running;
}

int quotas_admit(const struct registry *registry, const struct account *account, const struct caller *caller,
		 struct trial_spec *spec, struct failure *failure)
{
	_cleanup_vec_ usage_vec running = gather_usage(registry);
	struct machine_load load = { running, registry_disk_usage(registry) };
	return admission_check(registry->config, &load, account, caller, spec, failure);
}

int quotas_check_threads(const struct trial *trial, struct failure *failure)
{
	_cleanup_vec_ usage_vec running = gather_usage(trial->registry);
	return budget_check_threads(trial->registry->config, &running, trial->account, failure);
}

void quotas_enforce(struct trial *trial)
{
	const struct registry *registry = trial->registry;
	_cleanup_vec_ usage_vec running = gather_usage(registry);
	for (enum budget_limit limit = 0; limit < BUDGET_LIMIT_COUNT; limit++) {
		struct budget_verdict verdict = budget_judge(registry->config, &running, trial->account, limit);
		if (!verdict.offender)
			continue;
		size_t index = (size_t)(verdict.offender - running.items);
		struct trial *offender = registry->running.items[index];
		trial_end_at_limit(offender, verdict.is_urgent, verdict.detail);
		/* An ending trial no longer counts, which may spare another trial at the next limit. */
		running.items[index] = usage_of(offender);
	}
	for (size_t i = 0; i < running.count; i++)
		if (registry->running.items[i] == trial)
			trial_allow(trial, budget_samples_per_second(registry->config, &running, trial->account,
								     &running.items[i]));
}
