/* Which trials a caller can see, and which one a request means. */
#pragma once

#include "daemon/service/trials/trial.h"

bool selection_is_own(const struct trial *trial, const struct caller *caller);

/* All of those, in the order of their ids. */
const trial_vec *selection_own(const struct service *service, const struct caller *caller);

/* Another user's trial gives the same failure as one that does not exist. */
int selection_find(const struct service *service, const struct caller *caller, const Hotasm__Selector *selector,
		   struct trial **ret, struct failure *failure);
