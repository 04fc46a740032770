/* Decides whether the quotas and the machine's limits have room for one more trial. Whether the caller may profile
 * the target is decided later, by the sampler. */
#pragma once

#include "daemon/service/caller.h"
#include "daemon/service/policy/budget.h"
#include "daemon/service/policy/storage.h"

/* What the trials that exist already use. */
struct machine_load {
	usage_vec running;
	struct disk_usage disk;
};

/* On success, sets the spec's share of the samples, and lowers its largest profile to what the disk has room for. */
int admission_check(const struct config *config, const struct machine_load *load, const struct account *account,
		    const struct caller *caller, struct trial_spec *spec, struct failure *failure);
