/* Makes one profile of ranges of a trial that follow each other, as if they had been fetched at once. */
#pragma once

#include "client/profile/profile.h"

/* There is at least one part, the oldest first, and each starts where the one before ended. The trial, the warnings and
 * the names of tasks are the newest part's. Counters are left out. The result does not refer to the parts. Fails as
 * profile_parse() does, if the parts do not fit together. */
int profile_join(struct profile *const *parts, size_t count, struct profile **ret, struct failure *failure);
