#include "daemon/service/admission.h"

#include "daemon/service/budget.h"
#include "daemon/service/selection.h"

int admission_check(const struct connection *connection, const Hotasm__Start *request, struct trial_order *order,
		    struct failure *failure)
{
	const struct service *service = connection_service(connection);
	const struct account *account = connection_account(connection);
	const struct user_limits *limits = config_user(service->config, account->uid);
	if (service->is_going_down)
		return fail(failure, -ESHUTDOWN, "the daemon is going down. Try again when it is back");
	if (account->running_trials >= limits->running_trials)
		return fail(failure, -EBUSY,
			    "you have %" PRIu64 " trials running, the limit \"trials-per-user\". Stop one",
			    account->running_trials);

	vec_foreach(trial, &service->running) {
		const Hotasm__Trial *info = trial_record(*trial)->trial;
		if (request->name[0] && streq(info->name, request->name) &&
		    selection_is_own(*trial, connection_caller(connection)))
			return fail(failure, -EEXIST,
				    "your trial %" PRIu64
				    " is running under the name \"%s\". Stop it, or choose another name",
				    info->id, info->name);
	}
	if (service->running.count >= config_machine(service->config)->running_trials)
		return fail(failure, -EBUSY,
			    "the daemon is at its limit \"trials\" of running trials. Try again later");
	order->samples_per_second = budget_samples_per_second(service, account, NULL);
	return budget_admit(service, account, failure);
}
