/* Turns a client's start request into a struct trial_spec (daemon/messages.h). A spec holds only numbers, so the
 * sampler, which runs as root, parses none of the caller's text. */
#pragma once

#include "daemon/service/caller.h"
#include "daemon/service/policy/config.h"
#include "proto/control.pb-c.h"

/* Checks the request against the user's limits, and fills in all of the spec but its id and its share of the
 * samples. */
int trial_spec_from_request(const Hotasm__Start *request, const struct caller *caller, const struct user_limits *limits,
			    struct trial_spec *ret, struct failure *failure);
