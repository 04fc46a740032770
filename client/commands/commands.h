/* Each command returns its exit status. */
#pragma once

#include "client/commands/options.h"

int commands_run(char **words);

int command_start(struct options *options);
int command_stop(struct options *options);
int command_run(struct options *options);
int command_threads(struct options *options);
int command_top(struct options *options);
int command_diff(struct options *options);
int command_jmh(struct options *options);
int command_doctor(struct options *options);
int command_report(struct options *options);
int command_list(struct options *options);
int command_status(struct options *options);
int command_rm(struct options *options);

/* The bytes of a profile file, from the file or the trial of that name; with NULL, from the implied trial. Returns an
 * exit status. */
int command_load(const struct options *options, const char *name, byte_vec *file);
