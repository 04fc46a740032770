/* Opens a target's files, which it may have swapped for links, FIFOs or devices. */
#pragma once

#include <sys/stat.h>

#include "common/base.h"

/* Finds a path as a process with that root would, so that no link leads out of it. Returns an O_PATH descriptor: of
 * the link itself if the last component is one and follow_last is false. */
int target_file_find(int root_fd, const char *path, bool follow_last);

/* Opens what an O_PATH descriptor stands for, for reading, with this process's own rights; any other
 * descriptor is duplicated. Returns -EINVAL for anything but a regular file. */
int target_file_reopen(int path_fd, struct stat *ret_status);

/* Both steps, following links. */
int target_file_open(int root_fd, const char *path, struct stat *ret_status);
