/* Uses the kernel's Landlock security module to limit which files the resolver can read. Seccomp cannot do that, since
 * it does not see paths. */
#pragma once

/* From now on, files open only beneath root_fd and in the daemon's directories of programs and libraries.
 * It needs no_new_privs. Does nothing on a kernel without Landlock. */
int landlock_confine(int root_fd);
