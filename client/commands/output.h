/* Where reports and profiles are written: standard output, a pager, or a file, which is replaced only once the new
 * content is complete. */
#pragma once

#include "client/commands/options.h"
#include "client/profile/profile.h"

struct output {
	FILE *stream;
	const char *path; /* NULL for standard output */
	char *temporary_path;
	pid_t pager_pid; /* 0 without a pager */
};

/* Both log their own failures, and return an exit status. A path of NULL or "-" means standard output. */
int output_open(struct output *output, const char *path);
int output_close(struct output *output);

/* Opens the output for a report. Text that goes to a terminal gets a pager, and colours, which this sets in *view. */
int output_open_report(struct output *output, const struct options *options, struct view *view);

/* Checks that the files of -o and --report-to can be written, so that a bad path fails before the trial and not
 * after it. */
int output_check_paths(const struct options *options);

/* Saves and reports the bytes of a profile file, as the options ask. For a report, it first adds to them the
 * symbols that it can find. A saved profile gets the number of --operations, which later reports of it use.
 * `origin` names the profile in errors. A report leaves *file empty. */
int output_deliver(const struct options *options, byte_vec *file, const char *origin);
