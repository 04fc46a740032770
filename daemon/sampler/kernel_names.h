/* Replaces kernel addresses with function names from /proc/kallsyms, whose lines are "ADDRESS TYPE NAME\t[MODULE]". No
 * kernel address leaves the sampler, since one would defeat KASLR. */
#pragma once

#include "daemon/messages.h"

struct kernel_names;

/* The file is read at the first lookup, so a trial with no sample in the kernel does not pay for it. */
struct kernel_names *kernel_names_new(const char *kallsyms_path);
void kernel_names_free(struct kernel_names *names);

/* Finds the function at an address. Returns a number that stands for it, or 0 if there is none. */
uint32_t kernel_names_find(struct kernel_names *names, uint64_t address, struct cursor *ret_name);
