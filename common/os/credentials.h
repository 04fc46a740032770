/* Changes the ids and capabilities of this process, for a child of root that is to run as a user.
 * Each function returns a negative errno on failure. */
#pragma once

#include <sys/types.h>

#include "common/base.h"

/* Takes on other ids for good, keeping the capabilities until credentials_set_capabilities() drops them. */
int credentials_become(uid_t uid, gid_t gid, const uint32_t *groups, size_t group_count);

/* Leaves exactly these capabilities, permitted and effective, and none to inherit. */
int credentials_set_capabilities(uint64_t capabilities);
