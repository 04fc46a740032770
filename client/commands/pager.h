/* Pipes a report through the user's pager, as git does. */
#pragma once

#include <stdio.h>
#include <sys/types.h>

/* Starts HOTASM_PAGER, PAGER or less, and returns the stream to it; or NULL if there is none to start. */
FILE *pager_open(pid_t *ret_pid);

/* Closes the stream, and waits until the user has quit the pager. */
void pager_close(FILE *stream, pid_t pid);
