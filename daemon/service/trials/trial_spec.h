#pragma once

#include "daemon/service/caller.h"
#include "daemon/service/policy/config.h"
#include "proto/control.pb-c.h"

/* Checks a request to start against the limits, and reduces it to the numbers that a sampler takes. */
int trial_spec_from_request(const Hotasm__Start *request, const struct caller *caller, const struct user_limits *limits,
			    struct trial_spec *ret, struct failure *failure);
