#include "daemon/service/policy/gate.h"

#include <errno.h>
#include <inttypes.h>

#include "common/os/clock.h"

static bool is_member(const struct caller *caller, uint64_t group)
{
	if (caller->peer.gid == group)
		return true;
	vec_foreach(own, &caller->groups)
		if (*own == group)
			return true;
	return false;
}

int gate_check_group(const struct config *config, bool is_private, const struct caller *caller, struct failure *failure)
{
	uint64_t group = config_machine(config)->group;
	if (group == ANY_GROUP)
		return 0;
	/* A private daemon's only client is the user who started it. */
	if (is_private)
		return 0;
	if (caller->is_root)
		return 0;
	if (is_member(caller, group))
		return 0;
	return fail(failure, -EACCES,
		    "this daemon serves only the members of group %" PRIu64 ", by the setting \"group\". Ask an "
		    "administrator to add you, and log in again",
		    group);
}

/* Counts one request against the account's rate. hotasmctl retries any refusal whose text has "requests-per-second"
 * or "have not read", so only a refusal that passes with time may use those words. */
static int count_request(const struct user_limits *limits, struct account *account, struct failure *failure)
{
	uint64_t now = now_ns();
	if (!rate_has_room(&account->requests, now))
		return fail(failure, -EAGAIN,
			    "you are past the limit \"requests-per-second\" of %" PRIu64 ". Slow down, and try again",
			    limits->requests_per_second);
	rate_charge(&account->requests, now, 1, limits->requests_per_second);
	return 0;
}

int gate_admit_connection(const struct config *config, bool is_private, struct account *account,
			  const struct caller *caller, struct failure *failure)
{
	const struct user_limits *limits = config_user(config, account->uid);
	/* Uid 0 passes for now, since only caller_identify() can tell whether it is root. Its requests get the full
	 * check. */
	if (caller->peer.uid != 0) {
		int r = gate_check_group(config, is_private, caller, failure);
		if (r < 0)
			return r;
	}
	if (account->connections >= limits->connections)
		return fail(failure, -EMFILE,
			    "you have %" PRIu64 " connections open, the limit \"connections-per-user\". Close some",
			    account->connections);
	return count_request(limits, account, failure);
}

int gate_admit_request(const struct config *config, struct account *account, bool is_first, struct failure *failure)
{
	const struct user_limits *limits = config_user(config, account->uid);
	/* Unread profiles count against the storage quota, because an open file keeps its disk space even after its
	 * trial is removed. */
	if (account->unread_reply_bytes > MAX_UNREAD_REPLY_BYTES ||
	    account->unread_profile_bytes > limits->storage_bytes)
		return fail(failure, -ENOBUFS,
			    "your other connections have too many replies that they have not read. Resume or end the "
			    "programs that hold them");
	if (is_first)
		return 0;
	return count_request(limits, account, failure);
}

void gate_charge_time(const struct config *config, struct account *account, uint64_t cpu_ns)
{
	rate_charge(&account->requests, now_ns(), cpu_ns / MAX_REQUEST_CPU_NS,
		    config_user(config, account->uid)->requests_per_second);
}
