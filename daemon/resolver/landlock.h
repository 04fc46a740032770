/* Limits where files can be opened for reading, which seccomp cannot do, since it does not see paths. */
#pragma once

/* From now on, files open only beneath root_fd and in the daemon's directories of programs and libraries.
 * It needs no_new_privs. Does nothing on a kernel without Landlock. */
int landlock_confine(int root_fd);
