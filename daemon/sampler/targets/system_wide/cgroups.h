/* The cgroups of a system-wide trial. Its samples and its spec name a cgroup by its id, which is the inode number of
 * its directory in the v2 hierarchy. This turns ids into paths, and holds the cgroup to which the trial is limited. */
#pragma once

#include "daemon/messages.h"

struct cgroups;

/* target_id is 0 for the whole machine, which needs no hierarchy. */
int cgroups_new(uint64_t target_id, struct cgroups **ret, struct failure *failure);
void cgroups_free(struct cgroups *cgroups);

/* The directory of the trial's cgroup, or -1 for the whole machine. It stays the object's. */
int cgroups_target_fd(const struct cgroups *cgroups);
bool cgroups_is_target_removed(const struct cgroups *cgroups);

/* The path of the cgroup in which a process was sampled, or "" if that has been removed or cannot be found. With the
 * id 0, it is that of the process now. The text lives until the next call. */
const char *cgroups_path(struct cgroups *cgroups, uint64_t id, pid_t pid);

/* Whether a path is known to lie outside the trial's cgroup. */
bool cgroups_is_outside(const struct cgroups *cgroups, const char *path);

/* Whether perf events know the cgroups of the v2 hierarchy, as they do unless their controller is mounted on v1. */
bool cgroups_have_perf_events(void);
