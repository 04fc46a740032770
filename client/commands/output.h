/* Where results go: standard output, or a file that changes only once the new content is whole. */
#pragma once

#include "client/commands/options.h"
#include "client/profile/profile.h"

struct output {
	FILE *stream;
	const char *path; /* NULL for standard output */
	char *temporary_path;
	pid_t pager_pid; /* 0 without a pager */
};

/* These log their own failures, and return an exit status. */
int output_open(struct output *output, const char *path);
int output_close(struct output *output);

/* The place for a report in that view, which gets colours and a pager if it is text for a terminal. */
int output_open_report(struct output *output, const struct options *options, struct view *view);

/* Checks, before a trial is spent on it, that the files in the options can be written. */
int output_check_paths(const struct options *options);

/* Saves and reports the bytes of a profile file, as the options ask. `origin` names it in errors. */
int output_deliver(const struct options *options, const byte_vec *file, const char *origin);
