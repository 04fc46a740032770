/* The cgroup v2 hierarchy. */
#pragma once

#define CGROUP_MOUNT "/sys/fs/cgroup"

/* Opens the root of the hierarchy, which on a machine that also has v1 lies in "unified". -ENOENT if there is none. */
int cgroup_open_hierarchy(void);

/* 1 or 2 for a file of a hierarchy of that version, and otherwise 0. */
int cgroup_version(int fd);
