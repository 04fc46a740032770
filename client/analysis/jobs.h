/* The processes of a trial as the jobs of a build: how long each ran, and when one ran alone.
 *
 * A job runs while it has no child, since a parent such as make, sh or the gcc driver only waits. A parent whose CPU
 * time shows that it worked beside its children runs all its life. */
#pragma once

#include "client/analysis/summary.h"

struct job {
	const struct profile_process *process;
	uint64_t cpu_ns;  /* of its threads, in the whole profile */
	uint64_t ran_ns;  /* how long it ran within the view's time */
	bool is_selected; /* by the view's processes, threads and time */
	uint32_t lane;    /* from 0. Jobs of one lane overlap only if one is an ancestor of the other */
};

/* A span of time in which a job ran. */
struct stretch {
	const struct job *job;
	uint64_t start_ns, end_ns;
};

typedef VEC(struct stretch) stretch_vec;

struct jobs {
	VEC(struct job) all; /* indexed like the profile's processes */
	/* The rest is empty unless profile.has_jobs. */
	VEC(const struct job *) longest;  /* the selected jobs, by ran_ns */
	VEC(const struct job *) earliest; /* the same by their starts, and of equals the one that ends last first */
	stretch_vec runs;                 /* of selected jobs, within the time window, whatever their phase */
	stretch_vec stretches;            /* their selected parts in which no other job ran, longest first */
	uint64_t alone_ns;                /* their sum */
};

void jobs_find(const struct summary *summary, struct jobs *ret);
void jobs_clear(struct jobs *jobs);

#define JOBS_ONE_PROCESS \
	"The trial had one process. To see a whole tree, record with \"hotasmctl run -- COMMAND\" or with --tree."
#define JOBS_NONE_SELECTED "No job is selected. Check --process, --thread, --phase, --from and --to."

/* Why a profile has no jobs, and what to record instead, in whole sentences. */
const char *jobs_absence(const struct profile *profile);
