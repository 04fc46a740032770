#include "daemon/service/policy/admission.h"

#include "daemon/service/policy/budget.h"
#include "daemon/service/policy/storage.h"
#include "daemon/service/trials/selection.h"

static int check_name(const struct service *service, const struct caller *caller, const char *name,
		      struct failure *failure)
{
	vec_foreach(trial, &service->running) {
		const Hotasm__Trial *info = trial_record(*trial)->trial;
		if (name[0] && streq(info->name, name) && selection_is_own(*trial, caller))
			return fail(failure, -EEXIST,
				    "your trial %" PRIu64
				    " is running under the name \"%s\". Stop it, or choose another name",
				    info->id, info->name);
	}
	return 0;
}

static int check_quotas(const struct service *service, const struct account *account, struct failure *failure)
{
	const struct user_limits *limits = config_user(service->config, account->uid);
	if (limits->running_trials == 0)
		return fail(
			failure, -EPERM,
			"you may not start trials: \"trials-per-user\" is 0 for you. Ask an administrator to raise it");
	if (account->running_trials >= limits->running_trials)
		return fail(failure, -EBUSY,
			    "you have %" PRIu64 " trials running, the limit \"trials-per-user\". Stop one",
			    account->running_trials);
	if (service->running.count >= config_machine(service->config)->running_trials)
		return fail(failure, -EBUSY,
			    "the daemon is at its limit \"trials\" of running trials. Try again later");
	return budget_admit(service, account, failure);
}

static bool has_trial_of_root(const struct service *service)
{
	vec_foreach(trial, &service->running)
		if (trial_is_of_root(*trial))
			return true;
	return false;
}

int admission_check(const struct connection *connection, const Hotasm__Start *request, struct trial_spec *order,
		    struct failure *failure)
{
	const struct service *service = connection_service(connection);
	const struct account *account = connection_account(connection);
	const struct caller *caller = connection_caller(connection);
	if (service->is_going_down)
		return fail(failure, -ESHUTDOWN, "the daemon is going down. Try again when it is back");
	int r = check_name(service, caller, request->name, failure);
	if (r < 0)
		return r;

	/* Root must be able to look into a machine that its users have filled. */
	bool is_reserved = caller->is_root && !has_trial_of_root(service);
	r = is_reserved ? 0 : check_quotas(service, account, failure);
	if (r < 0)
		return r;
	order->samples_per_second = budget_samples_per_second(service, account, NULL);
	return caller->is_root ? 0 : storage_admit(service, account, &order->limits.profile_bytes, failure);
}
