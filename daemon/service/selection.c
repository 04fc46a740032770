#include "daemon/service/selection.h"

#include "common/quantity.h"

#define MAX_LISTED 8

bool selection_is_own(const struct trial *trial, const struct caller *caller)
{
	const Hotasm__StoredTrial *record = trial_record(trial);
	return record->trial->uid == caller->peer.uid && record->pid_namespace == caller->pid_namespace;
}

static struct trial *find_named(const struct service *service, const struct caller *caller, const char *name)
{
	uint64_t id;
	if (quantity_parse_count(name, &id) == 0) {
		size_t index = vec_partition_point(&service->trials, trial_record(*it)->trial->id < id);
		struct trial *trial = index < service->trials.count ? service->trials.items[index] : NULL;
		if (trial && trial_record(trial)->trial->id == id && trial_has_started(trial) &&
		    (caller->is_root || selection_is_own(trial, caller)))
			return trial;
		return NULL;
	}
	for (size_t i = service->trials.count; i-- > 0;) {
		struct trial *trial = service->trials.items[i];
		if (trial_has_started(trial) && selection_is_own(trial, caller) &&
		    streq(trial_record(trial)->trial->name, name))
			return trial;
	}
	return NULL;
}

/* Among the caller's trials, or those of one session: the only running one, or the latest. -ENOENT if there are none.
 */
static int find_implied(const struct service *service, const struct caller *caller, const uint32_t *session,
			struct trial **ret, struct failure *failure)
{
	char listed[sizeof(failure->message)] = "";
	struct trial *latest = NULL, *running = NULL;
	size_t running_count = 0;
	vec_foreach(entry, &service->trials) {
		const Hotasm__StoredTrial *record = trial_record(*entry);
		if (!trial_has_started(*entry) || !selection_is_own(*entry, caller) || record->is_transient ||
		    (session && record->session != *session))
			continue;
		latest = *entry;
		if (trial_has_ended(*entry))
			continue;
		running = *entry;
		size_t length = strlen(listed);
		if (running_count++ < MAX_LISTED)
			snprintf(listed + length, sizeof(listed) - length, "%s%" PRIu64 " (%.32s, pid %u)",
				 length ? ", " : "", record->trial->id,
				 record->trial->name[0] ? record->trial->name : record->trial->command,
				 record->trial->pid);
	}
	if (running_count > 1)
		return fail(failure, -EEXIST, "%zu trials are running: %s%s. Name the one that you mean", running_count,
			    listed, running_count > MAX_LISTED ? " and more" : "");
	if (!latest)
		return fail(failure, -ENOENT, "you have no trials. Start one with \"hotasmctl start --pid PID\"");
	*ret = running ? running : latest;
	return 0;
}

int selection_find(const struct service *service, const struct caller *caller, const Hotasm__Selector *selector,
		   struct trial **ret, struct failure *failure)
{
	if (selector && selector->trial[0]) {
		*ret = find_named(service, caller, selector->trial);
		return *ret ? 0
			    : fail(failure, -ENOENT, "no such trial: \"%.100s\". See yours with \"hotasmctl list\"",
				   selector->trial);
	}
	int r = selector && selector->session ? find_implied(service, caller, &selector->session, ret, failure)
					      : -ENOENT;
	return r == -ENOENT ? find_implied(service, caller, NULL, ret, failure) : r;
}
