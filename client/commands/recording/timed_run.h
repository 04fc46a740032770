/* One run of a shell command for "hotasmctl compare": it is kept from the terminal, timed, and leaves no process in
 * its session. Of its output only the end is kept, to show if it fails. */
#pragma once

#include "client/commands/recording/launch.h"

/* Enough for a compiler's last error or a short stack trace. */
#define MAX_OUTPUT_TAIL_BYTES 4096

struct timed_run {
	struct launch launch;
	int output_fd;

	/* The results of timed_run_execute(). */
	int status;       /* as a shell would give it */
	int interruption; /* the signal that told this process to stop, and so cut the run short; or 0 */
	bool was_paused;  /* this process was stopped meanwhile, as by Ctrl-Z, so wall_ns is wrong */
	uint64_t wall_ns;
	uint64_t cpu_ns; /* user and system, with the descendants */
	uint64_t output_bytes;
	char tail[MAX_OUTPUT_TAIL_BYTES]; /* a ring, in which byte n of the output is at n % its size */
};

/* Blocks the signals that a run must see, and returns a signalfd for them, or a negative errno. */
int timed_run_catch_signals(void);

/* Unblocks them again. Returns a signal to stop that had not been read yet, or 0. */
int timed_run_release_signals(int signal_fd);

/* Forks the shell, which waits so that a trial can attach to run->launch.pid. On success, one of the next two
 * functions must follow. */
int timed_run_prepare(struct timed_run *run, const char *command);
void timed_run_abandon(struct timed_run *run);

/* Runs the command until it exits or a signal says to stop. Returns a negative errno if the shell did not start. */
int timed_run_execute(struct timed_run *run, int signal_fd);

/* Prints the last lines of the output, sanitized and indented. */
void timed_run_print_tail(const struct timed_run *run, FILE *out);
