#include "daemon/service/trials/selection.h"

#include "common/quantity.h"

#define MAX_LISTED 8

bool selection_is_hidden(const struct trial *trial, const struct caller *caller)
{
	const Hotasm__Trial *info = trial_stored(trial)->trial;
	return (info->is_whole_machine || info->cgroup_id) && !caller->is_root;
}

static bool is_own(const struct trial *trial, const struct caller *caller)
{
	const Hotasm__StoredTrial *metadata = trial_stored(trial);
	if (selection_is_hidden(trial, caller))
		return false;
	return metadata->trial->uid == caller->peer.uid && metadata->pid_namespace == caller->pid_namespace;
}

const trial_vec *selection_own(const struct registry *registry, const struct caller *caller)
{
	return trial_table_owned(&registry->table, caller->peer.uid, caller->pid_namespace);
}

/* The access check for stored and running trials: their owner may reach them, and root may by their id. */
static bool may_access(const struct trial *trial, const struct caller *caller)
{
	if (caller->is_root)
		return true;
	return is_own(trial, caller);
}

static struct trial *find_by_id(const struct registry *registry, const struct caller *caller, uint64_t id)
{
	struct trial *trial = trial_table_find(&registry->table, id);
	if (!trial || !trial->has_started)
		return NULL;
	if (!may_access(trial, caller))
		return NULL;
	return trial;
}

/* A name means the caller's newest trial of that name. Even root finds no other user's trial by name. */
static struct trial *find_by_name(const struct registry *registry, const struct caller *caller, const char *name)
{
	const trial_vec *own = selection_own(registry, caller);
	for (size_t i = own->count; i-- > 0;)
		if (own->items[i]->has_started && is_own(own->items[i], caller) &&
		    streq(trial_stored(own->items[i])->trial->name, name))
			return own->items[i];
	return NULL;
}

static int find_named(const struct registry *registry, const struct caller *caller, const char *name,
		      struct trial **ret, struct failure *failure)
{
	uint64_t id;
	struct trial *trial;
	if (quantity_parse_count(name, &id) == 0)
		trial = find_by_id(registry, caller, id);
	else
		trial = find_by_name(registry, caller, name);
	if (!trial)
		return fail(failure, -ENOENT, "no such trial: \"%.100s\". See yours with \"hotasmctl list\"", name);
	*ret = trial;
	return 0;
}

/* Whether a request that names no trial can mean this one. With `session`, only a trial started from that session
 * can. */
static bool can_be_implied(const struct trial *trial, const struct caller *caller, const uint32_t *session)
{
	const Hotasm__StoredTrial *metadata = trial_stored(trial);
	if (!is_own(trial, caller))
		return false;
	if (!trial->has_started || metadata->is_transient)
		return false;
	return !session || metadata->session == *session;
}

static struct trial *find_latest(const struct registry *registry, const struct caller *caller, const uint32_t *session)
{
	const trial_vec *own = selection_own(registry, caller);
	for (size_t i = own->count; i-- > 0;)
		if (can_be_implied(own->items[i], caller, session))
			return own->items[i];
	return NULL;
}

/* Finds the trial that a request with no name means: the caller's only running trial, or if none runs, the latest.
 * With `session`, only that session's trials count. Returns -ENOENT if there is none, and -EEXIST if several run. */
static int find_implied(const struct registry *registry, const struct caller *caller, const uint32_t *session,
			struct trial **ret, struct failure *failure)
{
	char listed[sizeof(failure->message)] = "";
	struct trial *running = NULL;
	size_t running_count = 0;
	vec_foreach(entry, &registry->running) {
		if (!can_be_implied(*entry, caller, session))
			continue;
		const Hotasm__StoredTrial *metadata = trial_stored(*entry);
		running = *entry;
		size_t length = strlen(listed);
		if (running_count++ < MAX_LISTED)
			snprintf(listed + length, sizeof(listed) - length, "%s%" PRIu64 " (%.32s, pid %u)",
				 length ? ", " : "", metadata->trial->id,
				 metadata->trial->name[0] ? metadata->trial->name : metadata->trial->command,
				 metadata->trial->pid);
	}
	if (running_count > 1)
		return fail(failure, -EEXIST, "%zu trials are running: %s%s. Name the one that you mean", running_count,
			    listed, running_count > MAX_LISTED ? " and more" : "");
	struct trial *found = running ? running : find_latest(registry, caller, session);
	if (!found)
		return fail(failure, -ENOENT, "you have no trials. Start one with \"hotasmctl start --pid PID\"");
	*ret = found;
	return 0;
}

int selection_find(const struct registry *registry, const struct caller *caller, const Hotasm__Selector *selector,
		   struct trial **ret, struct failure *failure)
{
	if (selector && selector->trial[0])
		return find_named(registry, caller, selector->trial, ret, failure);
	/* The caller's session comes first, so that two terminals can each use "start" and "stop" without ids. */
	if (selector && selector->session) {
		int r = find_implied(registry, caller, &selector->session, ret, failure);
		if (r != -ENOENT)
			return r;
	}
	return find_implied(registry, caller, NULL, ret, failure);
}

int selection_check_name(const struct registry *registry, const struct caller *caller, const char *name,
			 struct failure *failure)
{
	vec_foreach(trial, &registry->running) {
		const Hotasm__Trial *info = trial_stored(*trial)->trial;
		if (name[0] && streq(info->name, name) && is_own(*trial, caller))
			return fail(failure, -EEXIST,
				    "your trial %" PRIu64
				    " is running under the name \"%s\". Stop it, or choose another name",
				    info->id, info->name);
	}
	return 0;
}
