#pragma once

#include "client/commands/options.h"
#include "common/log.h"

/* Turns --pid and --tid into numbers. A name stands for the caller's only process of that name, and threads alone for
 * their process. -EINVAL means wrong usage. */
int pids_from_options(const struct options *options, u32_vec *pids, u32_vec *tids, struct failure *failure);
