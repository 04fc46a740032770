#include "daemon/service/trials/selection.h"

#include "common/quantity.h"

#define MAX_LISTED 8

bool selection_is_own(const struct trial *trial, const struct caller *caller)
{
	const Hotasm__StoredTrial *record = trial_record(trial);
	return record->trial->uid == caller->peer.uid && record->pid_namespace == caller->pid_namespace;
}

const trial_vec *selection_own(const struct service *service, const struct caller *caller)
{
	return trial_table_owned(&service->trials, caller->peer.uid, caller->pid_namespace);
}

static struct trial *find_named(const struct service *service, const struct caller *caller, const char *name)
{
	uint64_t id;
	if (quantity_parse_count(name, &id) == 0) {
		struct trial *trial = trial_table_find(&service->trials, id);
		if (trial && trial_has_started(trial) && (caller->is_root || selection_is_own(trial, caller)))
			return trial;
		return NULL;
	}
	const trial_vec *own = selection_own(service, caller);
	for (size_t i = own->count; i-- > 0;)
		if (trial_has_started(own->items[i]) && streq(trial_record(own->items[i])->trial->name, name))
			return own->items[i];
	return NULL;
}

/* Whether a request that names no trial can mean this one. */
static bool can_be_implied(const struct trial *trial, const struct caller *caller, const uint32_t *session)
{
	const Hotasm__StoredTrial *record = trial_record(trial);
	return trial_has_started(trial) && selection_is_own(trial, caller) && !record->is_transient &&
	       (!session || record->session == *session);
}

static struct trial *find_latest(const struct service *service, const struct caller *caller, const uint32_t *session)
{
	const trial_vec *own = selection_own(service, caller);
	for (size_t i = own->count; i-- > 0;)
		if (can_be_implied(own->items[i], caller, session))
			return own->items[i];
	return NULL;
}

/* Among the caller's trials, or those of one session: the only running one, or the latest. -ENOENT if there are none.
 */
static int find_implied(const struct service *service, const struct caller *caller, const uint32_t *session,
			struct trial **ret, struct failure *failure)
{
	char listed[sizeof(failure->message)] = "";
	struct trial *running = NULL;
	size_t running_count = 0;
	vec_foreach(entry, &service->running) {
		if (!can_be_implied(*entry, caller, session))
			continue;
		const Hotasm__StoredTrial *record = trial_record(*entry);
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
	struct trial *found = running ? running : find_latest(service, caller, session);
	if (!found)
		return fail(failure, -ENOENT, "you have no trials. Start one with \"hotasmctl start --pid PID\"");
	*ret = found;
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
