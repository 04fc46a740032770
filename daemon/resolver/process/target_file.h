/* Opens files by a path under a target's root directory. The target controls those paths: it can put there a symlink
 * that leads out of its root, a FIFO that blocks the reader, or a device that acts when it is opened. So a path is
 * first resolved to an O_PATH descriptor, which opens nothing, and only a regular file is then opened for reading. */
#pragma once

#include <sys/stat.h>

#include "common/base.h"

/* Resolves a path as a process chrooted to root_fd would, so that no symlink or ".." leads outside. Returns an O_PATH
 * descriptor. If follow_last is false and the last component is a symlink, the descriptor is that of the symlink. */
int target_file_find(int root_fd, const char *path, bool follow_last);

/* Opens the file behind an O_PATH descriptor for reading, with this process's own rights. A descriptor that is already
 * open for reading is duplicated. Returns -EINVAL for anything but a regular file. */
int target_file_reopen(int path_fd, struct stat *ret_status);

/* target_file_find(), following symlinks, and then target_file_reopen(). */
int target_file_open(int root_fd, const char *path, struct stat *ret_status);
