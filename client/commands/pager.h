#pragma once

#include <stdio.h>
#include <sys/types.h>

/* Starts HOTASM_PAGER, PAGER or less, and returns the stream to it; or NULL if there is none to start. */
FILE *pager_open(pid_t *ret_pid);

/* Waits until the reader has quit. */
void pager_close(FILE *stream, pid_t pid);
