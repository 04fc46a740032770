/* The client's side of the symbolizer, the sandboxed child that parses symbol files. It is started at the first
 * request, and again after a file has made it crash or hang. Its answers are untrusted. */
#pragma once

#include "client/profile/profile.h"
#include "common/symbolizer_messages.h"

struct symbolizer_process {
	int pidfd, requests_fd, answers_fd;
	bool cannot_start; /* that has been logged, and each request now returns -ECHILD */
};

#define SYMBOLIZER_PROCESS_STOPPED ((struct symbolizer_process){ -1, -1, -1 })

void symbolizer_process_stop(struct symbolizer_process *process);

/* Returns -ENOEXEC for a file that is not ELF, or is damaged. */
int symbolizer_process_identify(struct symbolizer_process *process, int fd, struct symbol_file_identity *ret);

/* Gives the code tables of `profile` with the names and lines of a symbol file. supplement_fd may be -1. */
int symbolizer_process_name(struct symbolizer_process *process, const struct profile *profile, int fd,
			    int supplement_fd, struct profile **ret);
