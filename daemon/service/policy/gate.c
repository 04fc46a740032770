#include "daemon/service/policy/gate.h"

#include <errno.h>
#include <inttypes.h>

#include "common/os/clock.h"

int gate_check_group(const struct service *service, const struct caller *caller, struct failure *failure)
{
	uint64_t group = config_machine(service->config)->group;
	bool is_member = group == ANY_GROUP || caller->peer.gid == group;
	vec_foreach(own, &caller->groups)
		is_member |= *own == group;
	if (is_member || caller->is_root || service->options->is_private)
		return 0;
	return fail(failure, -EACCES,
		    "this daemon serves only the members of group %" PRIu64 ", by the setting \"group\". Ask an "
		    "administrator to add you, and log in again",
		    group);
}

/* hotasmctl retries a refusal that says "requests-per-second" or "have not read", so no lasting one may. */
static int take_turn(const struct user_limits *limits, struct account *account, struct failure *failure)
{
	uint64_t now = now_ns();
	if (!rate_has_room(&account->requests, now))
		return fail(failure, -EAGAIN,
			    "you are past the limit \"requests-per-second\" of %" PRIu64 ". Slow down, and try again",
			    limits->requests_per_second);
	rate_charge(&account->requests, now, 1, limits->requests_per_second);
	return 0;
}

int gate_admit_connection(const struct service *service, struct account *account, const struct caller *caller,
			  struct failure *failure)
{
	const struct user_limits *limits = config_user(service->config, account->uid);
	/* Whether uid 0 is root is not known yet; each request checks the group again. */
	if (caller->peer.uid != 0 && gate_check_group(service, caller, failure) < 0)
		return -EACCES;
	if (account->connections >= limits->connections)
		return fail(failure, -EMFILE,
			    "you have %" PRIu64 " connections open, the limit \"connections-per-user\". Close some",
			    account->connections);
	return take_turn(limits, account, failure);
}

int gate_admit_request(const struct service *service, struct account *account, bool is_first, struct failure *failure)
{
	const struct user_limits *limits = config_user(service->config, account->uid);
	/* A profile that is being sent stays on the disk even if its trial is removed. */
	if (account->unread_reply_bytes > MAX_UNREAD_REPLY_BYTES ||
	    account->unread_profile_bytes > limits->storage_bytes)
		return fail(failure, -ENOBUFS,
			    "your other connections have too many replies that they have not read. Resume or end the "
			    "programs that hold them");
	return is_first ? 0 : take_turn(limits, account, failure);
}

void gate_charge_time(const struct service *service, struct account *account, uint64_t cpu_ns)
{
	rate_charge(&account->requests, now_ns(), cpu_ns / MAX_REQUEST_CPU_NS,
		    config_user(service->config, account->uid)->requests_per_second);
}
