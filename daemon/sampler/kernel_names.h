/* Replaces kernel addresses with function names, so that no address leaves the sampler. */
#pragma once

#include "daemon/messages.h"

struct kernel_names;

/* The table is read when it is first needed. */
struct kernel_names *kernel_names_new(const char *kallsyms_path);
void kernel_names_free(struct kernel_names *names);

/* Finds the function at an address. Returns a number that stands for it, or 0 if there is none. */
uint32_t kernel_names_find(struct kernel_names *names, uint64_t address, struct cursor *ret_name);
