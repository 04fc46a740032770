/* What advice about a process must go by: what its files can do, and how it was started. */
#pragma once

#include "daemon/resolver/process/process.h"

/* Whether the process maps an ELF file whose name starts with `prefix` and, unless `text` is NULL, whose constants
 * include that text. The name of a switch there shows that this version and build has the switch, which no version
 * number does, and tells the file from another that only has a similar name. */
bool program_has_file(const struct process *process, const char *prefix, const char *text);

/* Reads the arguments and the environment with which the process started, each ended by a NUL. They stay empty without
 * glibc's dynamic linker or without access to the memory. They can hold secrets, so keep them out of the profile. */
void program_read_start(const struct process *process, byte_vec *ret);

/* Whether an argument, a variable, or a word in the value of either starts with `text`. */
bool program_start_has(const byte_vec *start, const char *text);
