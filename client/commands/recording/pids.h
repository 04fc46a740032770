/* Resolves --pid and --tid to the ids that a start request carries. */
#pragma once

#include "client/commands/options.h"
#include "common/log.h"

/* A name given to --pid stands for the caller's only process of that name. With --tid alone, the pids are those of
 * the threads' processes. Returns -EINVAL for wrong usage. */
int pids_from_options(const struct options *options, u32_vec *pids, u32_vec *tids, struct failure *failure);
