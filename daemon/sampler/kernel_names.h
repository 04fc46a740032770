/* Replaces kernel addresses with the numbers of function names, so that no address leaves the sampler. */
#pragma once

#include "daemon/sampler/outbox.h"

struct kernel_names;

/* The table is read when it is first needed. */
struct kernel_names *kernel_names_new(const char *kallsyms_path);
void kernel_names_free(struct kernel_names *names);

/* The number of the function at address, which is sent to the resolver the first time; 0 if there is none. */
uint64_t kernel_names_number(struct kernel_names *names, uint64_t address, struct outbox *outbox);
