#include "daemon/service/policy/admission.h"

#include <errno.h>
#include <inttypes.h>

static int check_quotas(const struct config *config, const usage_vec *running, const struct account *account,
			struct failure *failure)
{
	const struct user_limits *limits = config_user(config, account->uid);
	if (limits->running_trials == 0)
		return fail(
			failure, -EPERM,
			"you may not start trials: \"trials-per-user\" is 0 for you. Ask an administrator to raise it");
	if (account->running_trials >= limits->running_trials)
		return fail(failure, -EBUSY,
			    "you have %" PRIu64 " trials running, the limit \"trials-per-user\". Stop one",
			    account->running_trials);
	if (running->count >= config_machine(config)->running_trials)
		return fail(failure, -EBUSY,
			    "the daemon is at its limit \"trials\" of running trials. Try again later");
	return budget_admit(config, running, account, failure);
}

/* Root must be able to profile a machine whose users have used up its limits, so one running trial of root's is exempt
 * from them. */
static bool is_exempt(const usage_vec *running, const struct caller *caller)
{
	if (!caller->is_root)
		return false;
	vec_foreach(trial, running)
		if (trial->is_of_root)
			return false;
	return true;
}

int admission_check(const struct config *config, const struct machine_load *load, const struct account *account,
		    const struct caller *caller, struct trial_spec *spec, struct failure *failure)
{
	if (!is_exempt(&load->running, caller)) {
		int r = check_quotas(config, &load->running, account, failure);
		if (r < 0)
			return r;
	}
	spec->samples_per_second = budget_samples_per_second(config, &load->running, account, NULL);
	/* The limit "storage" binds none of root's trials. */
	if (caller->is_root)
		return 0;
	return storage_admit(config, load->disk, account, &spec->limits.profile_bytes, failure);
}
