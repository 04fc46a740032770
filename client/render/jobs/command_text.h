/* A process's command line as text. Where it must be shortened, the source files stay, since they are what tells one
 * job of a build from another. The caller frees each result. */
#pragma once

#include "client/profile/profile.h"

/* The command line in at most `width` columns, with "…" for each run of arguments that is left out. One that is
 * unknown or was cut says so. */
char *command_text_fit(const struct profile_process *process, size_t width);

/* All that the profile has of the command line, or the name of a process of which it has none. */
char *command_text_whole(const struct profile_process *process);

/* The program and its first source file, such as "cc1 src/main.c"; or the start of a command line that has none. */
char *command_text_title(const struct profile_process *process);

/* One word for what the profile has of the command line, such as "whole" or "unknown". It is not to be freed. */
const char *command_text_state(const struct profile_process *process);

/* That word with its cause and remedy, or NULL for a whole command line. */
char *command_text_explain(Hotasm__Process__CommandLine state);
