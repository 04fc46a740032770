/* Where results go: standard output, or a file that changes only once the new content is whole. */
#pragma once

#include "client/commands/options.h"
#include "client/report/profile.h"

struct output {
	FILE *stream;
	const char *path; /* NULL for standard output */
	char *temporary_path;
};

/* These log their own failures, and return an exit status. */
int output_open(struct output *output, const char *path);
int output_close(struct output *output);

/* Checks, before a trial is spent on it, that the files in the options can be written. */
int output_check_paths(const struct options *options);

/* Saves and reports the bytes of a profile file, as the options ask. `origin` names it in errors. */
int output_deliver(const struct options *options, const byte_vec *file, const char *origin);

bool output_wants_colour(const struct output *output);
