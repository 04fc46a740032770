/* Opens the file that a mapping record speaks of, and makes sure that it is the one that was mapped. */
#pragma once

#include <sys/stat.h>

#include "common/map.h"
#include "daemon/messages.h"

struct mapped_files {
	int own_root_fd, own_maps_fd;
	struct map layer_inodes; /* of files on overlayfs */
};

/* Opens a file in /proc, so it comes before the sandbox. */
void mapped_files_init(struct mapped_files *files);
void mapped_files_clear(struct mapped_files *files);

/* Tries the sampler's descriptor, the path in the target's root, and the path in the daemon's; either descriptor may
 * be -1. Returns a descriptor for reading, -ESTALE if the file is another by now, or -EXDEV if it is only in the
 * daemon's root and cannot be read there. */
int mapped_file_open(struct mapped_files *files, const struct mapping_record *record, const char *path, int path_fd,
		     int root_fd, struct stat *ret_status);
