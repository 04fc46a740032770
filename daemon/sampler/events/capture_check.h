/* Root's check of a capture plan (daemon/capture.h), which comes from a resolver and so perhaps from a target. */
#pragma once

#include <stdbool.h>

#include "daemon/capture.h"

/* Whether the key's address is one of user space, and every offset is aligned and within its bounds. */
bool capture_plan_is_valid(const struct capture_plan *plan);
