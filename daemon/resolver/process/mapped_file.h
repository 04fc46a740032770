/* Opens the file of a mapping record, and verifies that it is still the file that was mapped. A path can lead to a
 * newer file by the time of the open, whose symbols would be wrong. */
#pragma once

#include <sys/stat.h>

#include "common/map.h"
#include "daemon/messages.h"

#define MAX_RECENT_FILES 32

struct recent_file {
	uint64_t device, inode;
	int fd;
};

struct mapped_files {
	int own_root_fd, own_maps_fd;
	struct map layer_inodes;        /* cached results of layer_inode() */
	VEC(struct recent_file) recent; /* opened by path, the oldest first; a build maps the same few over and over */
};

/* It opens a file in /proc, so call it before sandbox_enter(). */
void mapped_files_init(struct mapped_files *files);
void mapped_files_clear(struct mapped_files *files);

/* Closes the recent files, so that a long trial does not keep a deleted one on its disk. */
void mapped_files_trim(struct mapped_files *files);

/* Tries the sampler's descriptor path_fd, then the path below the target's root_fd, then the path below the daemon's
 * root; either descriptor may be -1. Returns a descriptor for reading, -ESTALE if the file has been replaced, or -EXDEV
 * if it is only in the daemon's root and cannot be read there. */
int mapped_file_open(struct mapped_files *files, const struct mapping_record *record, const char *path, int path_fd,
		     int root_fd, struct stat *ret_status);
