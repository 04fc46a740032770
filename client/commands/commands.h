/* hotasmctl's commands. commands.c has the table that gives each its name, flags and help, and dispatches from it.
 * Each function here returns an exit status. */
#pragma once

#include "client/commands/options.h"

/* Runs a command line, given as the NULL-terminated words after the program's name. */
int commands_run(char **words);

int command_start(struct options *options);
int command_stop(struct options *options);
int command_run(struct options *options);
int command_mark(struct options *options);
int command_pause(struct options *options);
int command_resume(struct options *options);
int command_threads(struct options *options);
int command_top(struct options *options);
int command_push(struct options *options);
int command_diff(struct options *options);
int command_compare(struct options *options);
int command_jmh(struct options *options);
int command_doctor(struct options *options);
int command_report(struct options *options);
int command_list(struct options *options);
int command_status(struct options *options);
int command_rm(struct options *options);

/* Loads the bytes of a profile file, from the file or else the trial that has this name. NULL means the caller's
 * running or latest trial. Returns an exit status. */
int command_load(const struct options *options, const char *name, byte_vec *file);
