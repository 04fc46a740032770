/* Decides which trials a caller may see, and which one a request means. A trial's owner is the uid that started it,
 * in the pid namespace that it was started from, so equal uids in two containers are different owners. */
#pragma once

#include "daemon/service/trials/registry.h"

/* Returns the caller's own trials, in the order of their ids. Those that have not started yet are included. */
const trial_vec *selection_own(const struct registry *registry, const struct caller *caller);

/* Finds the trial that a selector names by id or by name, or else implies. Another user's trial fails in the same words
 * as one that does not exist, so that the reply reveals nothing. */
int selection_find(const struct registry *registry, const struct caller *caller, const Hotasm__Selector *selector,
		   struct trial **ret, struct failure *failure);

/* Fails if one of the caller's running trials has this name already. */
int selection_check_name(const struct registry *registry, const struct caller *caller, const char *name,
			 struct failure *failure);

/* Whether a trial is system-wide and the caller is not root. Such a trial is among selection_own() for every caller
 * with uid 0, even one in a container that shares the host's pids. */
bool selection_is_hidden(const struct trial *trial, const struct caller *caller);
