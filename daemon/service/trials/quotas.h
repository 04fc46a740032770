/* Applies policy/admission.h and policy/budget.h to the running trials: gathers what they use, and carries out the
 * verdicts. */
#pragma once

#include "daemon/service/trials/registry.h"

/* Fails unless there is room for one more trial. On success the spec has its share of the samples and of the disk. */
int quotas_admit(const struct registry *registry, const struct account *account, const struct caller *caller,
		 struct trial_spec *spec, struct failure *failure);

/* Fails if a trial that has just started takes its account past the quota of threads. */
int quotas_check_threads(const struct trial *trial, struct failure *failure);

/* Call it when a trial has reported its usage. Ends a trial for each limit that is passed, and updates this trial's
 * share of the samples. */
void quotas_enforce(struct trial *trial);
