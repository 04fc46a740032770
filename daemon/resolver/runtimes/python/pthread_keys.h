/* Where a C library keeps a thread's values for its pthread keys, relative to the thread pointer. */
#pragma once

#include "daemon/capture.h"
#include "elf/elf_file.h"

/* Sets that part of a plan, for the C library that a file is linked with. Returns false if that one is not known. */
bool pthread_keys_add_to_plan(const struct elf_file *file, struct capture_plan *plan);
