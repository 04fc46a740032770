#include "daemon/service/trials/trial.h"

void trial_command(struct trial *trial, int type)
{
	if (trial->sampler)
		sampler_process_command(trial->sampler, (struct sampler_command){ .type = type });
}

void trial_end_at_limit(struct trial *trial, bool is_urgent, const char *detail)
{
	struct sampler_command limit = { .type = is_urgent ? COMMAND_CUT_SHORT : COMMAND_LIMIT };
	copy_text(limit.detail, sizeof(limit.detail), detail);
	sampler_process_command(trial->sampler, limit);
}

void trial_allow(struct trial *trial, uint64_t samples_per_second)
{
	uint64_t last = trial->samples_per_second;
	if (MAX(samples_per_second, last) - MIN(samples_per_second, last) <= last / 16)
		return;
	trial->samples_per_second = samples_per_second;
	sampler_process_command(trial->sampler, (struct sampler_command){ COMMAND_ALLOW, samples_per_second });
}

void trial_detach(struct trial *trial)
{
	if (trial->attached)
		vec_remove_value(&trial->attached->attached, trial);
	trial->attached = NULL;
}
